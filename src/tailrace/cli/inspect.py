"""`tailrace inspect`: what a saved graph, a checkpoint or a classifier holds."""

import argparse
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace import engine, models
from tailrace.cli.saved_files import (
    Saved,
    likely_outputs,
    named,
    needed_by,
    open_saved,
    plain_errors,
)
from tailrace.cli.terminal import say, training_sentence
from tailrace.engine import Type


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "a classifier, a checkpoint, a .meta or .pb file, or a SavedModel's folder"
    parser.add_argument("path", metavar="PATH", help=kinds)


def run(options: argparse.Namespace) -> int:
    with plain_errors(options.path):
        saved = open_saved(options.path)
        if isinstance(saved, Saved):
            say(f"{options.path}: a {saved.kind}")
            _show_saved(saved)
        else:
            say(f"{options.path}: a classifier")
            _show_classifier(saved)
    return 0


def _section(title: str, rows: Iterable[Sequence[object]]) -> None:
    cells = [list(map(str, row)) for row in rows]
    if cells:
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        say("")
        say(title)
        for row in cells:
            say(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip())


def _show_variables(types: Mapping[str, Type]) -> None:
    count = sum(math.prod(engine.concrete(x.shape or ())) for x in types.values())
    _section(f"Variables ({count:,} numbers)", [(name, *_facts(x)) for name, x in types.items()])


def _facts(type: Type) -> tuple[str, str]:
    return tf.as_dtype(type.dtype).name, engine.show(type.shape)


def _row(tensor: tf.Tensor) -> tuple[str, ...]:
    return tensor.name, *_facts(tensor.node.type)


def _show_classifier(model: models.Model) -> None:
    layout = model.preprocessing.layout
    say(training_sentence(model))
    _show_variables(
        {
            f"layers.{number}.{name}": engine.type_of(array)
            for number, layer in enumerate(model.layers)
            for name, array in layer._asdict().items()
        }
    )
    inputs = [
        (
            name,
            f"one of {', '.join(layout.categories[at])}" if at in layout.categories else "number",
        )
        for at, name in enumerate(layout.columns or [])
    ]
    whole = ("picture", layout.picture_shape) if layout.picture_shape else ("row", [layout.width])
    _section("Inputs", inputs if inputs and not layout.picture_shape else [whole])
    _section("Outputs, a probability for each class", enumerate(model.classes))


def _show_saved(saved: Saved) -> None:
    if saved.prefix:
        reader = tf.train.NewCheckpointReader(saved.prefix)
        shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
        _show_variables({x: Type(dtypes[x].numpy, tuple(shapes[x])) for x in sorted(shapes)})
    for message in saved.meta_graphs:
        graph = tf.Graph()
        tf.train.import_meta_graph(message, graph=graph)
        if not saved.prefix:
            variables = [op for op in graph.get_operations() if op.type == "VariableV2"]
            _show_variables({op.name: op.outputs[0].node.type for op in variables})
        if message.meta_info_def.tags:
            _section("Tags", [message.meta_info_def.tags])
        outputs = (
            _show_signatures(message, graph)
            if message.signature_def
            else _show_ends(message, graph)
        )
        lacking = [op for op in needed_by(outputs) if op.type == "Unavailable"]
        rows = [(op.name, op.attrs["original"], op.attrs["reason"]) for op in lacking]
        _section("What the outputs need and tailrace cannot run, but which may be fed", rows)


def _show_signatures(message: Any, graph: tf.Graph) -> list[tf.Tensor]:
    outputs = []
    for key, signature in sorted(message.signature_def.items()):
        sides = {"input": signature.inputs, "output": signature.outputs}
        ends = [(side, *pair) for side, x in sides.items() for pair in named(graph, x).items()]
        _section(f"Signature {key}", [(side, name, *_row(x)) for side, name, x in ends])
        outputs += [x for side, _, x in ends if side == "output"]
    return outputs


def _show_ends(message: Any, graph: tf.Graph) -> list[tf.Tensor]:
    outputs = likely_outputs(message.graph_def, graph)
    inputs = [
        (*_row(op.outputs[0]), "optional" * bool(op.inputs))
        for op in graph.get_operations()
        # A Saver of TensorFlow's has a string with a default, for the name of its file.
        if op.type == "Placeholder"
        or (op.type == "PlaceholderWithDefault" and op.outputs[0].dtype != tf.string)
    ]
    _section("Inputs", inputs)
    _section("Likely outputs", map(_row, outputs))
    return outputs
