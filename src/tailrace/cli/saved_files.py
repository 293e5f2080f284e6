"""What `inspect` and `export` share: telling the kinds of file apart, and a graph's ends."""

import contextlib
import errno
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace import models
from tailrace.formats.encoding import DamagedFile
from tailrace.v1.runtime.schedule import Schedule, in_order

_SIZES = ("Rank", "Shape", "Size")
_WATCHING = re.compile(r"(^|/)gradients(_\d+)?/| Gradient$|Summary(V2)?$")


class Saved(NamedTuple):
    """`meta_graphs` is empty for a checkpoint alone, and `prefix` None for a graph alone."""

    kind: str
    meta_graphs: Sequence[Any]
    prefix: str | None


@contextlib.contextmanager
def plain_errors(path: str) -> Iterator[None]:
    """As the ValueErrors that a command prints. Where a node was built is the command itself."""
    try:
        yield
    except (DamagedFile, NotImplementedError, tf.OpError) as error:
        cause = re.sub(r"^.*?:\d+: ", "", str(error).partition("\n")[0])
        raise ValueError(f"{path}: {cause}") from None


def open_saved(path: str) -> Saved | models.Model:
    if os.path.isfile(path) and not re.search(r"\.data-\d+-of-\d+$", path):
        with open(path, "rb") as file:
            if file.read(10)[8:] == b'{"':  # As a safetensors file begins, after a length.
                return models.load(path)
    # These bring protobuf, which a classifier does not need.
    from tailrace.formats import checkpoint, graphs
    from tailrace.formats.messages import SavedModel

    if os.path.isdir(path):
        inner = graphs.saved_model_file(path) or tf.train.latest_checkpoint(path)
        if inner is None:
            raise ValueError(f"the folder {path} holds no SavedModel, and lists no checkpoint")
        path = inner
    prefix = checkpoint.prefix_of(path)
    if prefix is None:
        raise FileNotFoundError(errno.ENOENT, "no such file or checkpoint", path)
    if checkpoint.main_file(prefix) != path:
        return _checkpoint(prefix)
    with contextlib.suppress(DamagedFile):
        checkpoint.open_checkpoint(prefix)
        return _checkpoint(prefix)
    try:
        message = graphs.read_graph_file(path, *graphs.KINDS)
    except DamagedFile:
        raise DamagedFile(
            "it is no graph, checkpoint or classifier, or it is damaged or cut short"
        ) from None
    if isinstance(message, SavedModel):
        prefix = graphs.variables_prefix(os.path.dirname(path))
        return Saved("SavedModel", message.meta_graphs, checkpoint.prefix_of(prefix))
    if isinstance(message, tf.GraphDef):
        return Saved("GraphDef", [tf.MetaGraphDef(graph_def=message)], None)
    return Saved("MetaGraphDef", [message], None)


def _checkpoint(prefix: str) -> Saved:
    from tailrace.formats import graphs

    if not os.path.exists(meta := f"{prefix}.meta"):
        return Saved("checkpoint", [], prefix)
    try:
        message = graphs.read_graph_file(meta, tf.MetaGraphDef)
    except DamagedFile as error:
        raise ValueError(f"{meta}: {error}") from None
    return Saved("checkpoint with its graph", [message], prefix)


def tensor_named(graph: tf.Graph, name: str) -> tf.Tensor:
    """An operation's name stands for its first output."""
    try:
        return graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
    except KeyError as error:
        raise ValueError(f"{error.args[0]} (`tailrace inspect` lists the likely ones)") from None


def named(graph: tf.Graph, infos: Any) -> dict[str, tf.Tensor]:
    """The dense tensors on one side of a signature."""
    return {key: tensor_named(graph, x.name) for key, x in sorted(infos.items()) if x.name}


def needed_by(
    outputs: Sequence[tf.Tensor], given: Collection[tf.Tensor] = ()
) -> list[tf.Operation]:
    """The operations that a run would lower, with those in its loops and branches."""
    live = Schedule(outputs, set(given)).live
    return in_order(
        live.union(*(body.hidden for op in live for body in op.attrs.get("bodies", ())))
    )


def likely_outputs(graph_def: Any, graph: tf.Graph) -> list[tf.Tensor]:
    """What follows from the inputs, and is used by nothing but gradients and summaries.

    `graph` is where the nodes were imported. It has lost what only TensorFlow needed.
    """
    from tailrace.v1.framework.serialization import SAVING
    from tailrace.v1.importing.source import Source

    source = Source(x for x in graph_def.node if SAVING not in x.attr)
    operations = {name: graph.get_operation_by_name(name) for name in source.nodes}
    watching: set[str] = set()
    varying: set[str] = set()
    used: set[str] = set()
    for name in source.contexts:
        op, parents = operations[name], {x.node for x in source.links[name]}
        if _WATCHING.search(f"{name} {op.type}") or parents & watching:
            watching.add(name)
            continue
        used |= parents
        is_source = op.type == "Placeholder" or (op.type == "Unavailable" and not parents)
        follows = any(x.node in varying for x in source.inputs(name))
        if is_source or source.is_loop_variable(name) or (follows and op.type not in _SIZES):
            varying.add(name)
    ends = in_order(operations[name] for name in varying - used)
    return [op.outputs[0] for op in ends if op.outputs and _is_answer(op)]


def _is_answer(op: tf.Operation) -> bool:
    """Loops and branches leave tensors that nobody asked for, such as a counter's last value."""
    is_left_over = re.search(r"/(Exit|Merge|pred_id|switch_[ft])(_\d+)?$", op.name)
    return not (is_left_over or op.op_type.writes or op.type in ("Placeholder", "Unavailable"))
