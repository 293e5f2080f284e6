"""`tailrace export`: a classifier, or part of a saved graph, as an ONNX file."""

import argparse
import importlib.util
import json
import os
from collections.abc import Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.cli.outputs import check_output, unused_path
from tailrace.cli.saved_files import (
    Saved,
    likely_outputs,
    named,
    needed_by,
    open_saved,
    plain_errors,
    tensor_named,
)
from tailrace.cli.terminal import say
from tailrace.drafts import write_atomically

GRAPH_OPTIONS = ("input", "output", "set", "signature")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="anything that `tailrace inspect` takes")
    add("--out", metavar="FILE", help="the file to write (default: a new one named after PATH)")
    add = parser.add_argument_group("for a saved graph").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--output", metavar="TENSOR", help="a result; may be repeated", **repeated)
    add(
        "--input",
        metavar="TENSOR[=SHAPE]",
        help="an input beside the placeholders, or a shape such as x=?,784; may be repeated",
        **repeated,
    )
    add("--set", metavar="TENSOR=VALUE", help="a value to build in, as keep_prob=1", **repeated)
    add("--signature", metavar="KEY", help="of a SavedModel (default: serving_default)")


def run(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("onnx") is None:
        raise ValueError("this needs the onnx package: pip install onnx")
    from tailrace.exporting.sessions import from_classifier

    stem = os.path.splitext(os.path.basename(os.path.abspath(options.path)))[0]
    out = options.out or unused_path(f"{stem}.onnx")
    check_output("--out", out, [options.path], kind="ONNX")
    with plain_errors(options.path):
        saved = open_saved(options.path)
        if isinstance(saved, Saved):
            model = _from_saved(saved, options)
        elif given := [name for name in GRAPH_OPTIONS if getattr(options, name)]:
            raise ValueError(f"--{given[0]} is for a saved graph, and this is a classifier")
        else:
            model = from_classifier(saved)
    write_atomically(out, model.SerializeToString())
    inputs, outputs = ([x.name for x in side] for side in (model.graph.input, model.graph.output))
    say(f"Wrote {out}, from {', '.join(inputs) or 'no input'} to {', '.join(outputs)}.")
    return 0


def _from_saved(saved: Saved, options: argparse.Namespace) -> Any:
    from tailrace.exporting.sessions import from_graph

    if not saved.meta_graphs:
        raise ValueError(f"{options.path} holds only variables: there is no {saved.prefix}.meta")
    message, signature = _chosen(saved.meta_graphs, options.signature)
    with tf.Session(graph=tf.Graph()) as session:
        graph, saver = session.graph, tf.train.import_meta_graph(message)
        if saver and saved.prefix:
            saver.restore(session, saved.prefix)
        fixed = dict(_setting(graph, text) for text in options.set)
        inputs = named(graph, signature.inputs) if signature else {}
        outputs = {x.name: x for x in (tensor_named(graph, name) for name in options.output)}
        outputs = outputs or (
            named(graph, signature.outputs) if signature else _only_output(message, graph)
        )
        given = [_input(graph, text) for text in options.input]
        needed = needed_by([*outputs.values()], [*inputs.values(), *given, *fixed])
        if not saved.prefix and any(op.type == "VariableV2" for op in needed):
            raise ValueError(f"{options.path} has variables, but no checkpoint with their values")
        given += [op.outputs[0] for op in needed if op.type == "Placeholder"]
        inputs |= {x.name: x for x in given if x not in inputs.values()}
        return from_graph(
            session, {k: x for k, x in inputs.items() if x not in fixed}, outputs, fixed
        )


def _chosen(messages: Sequence[Any], key: str | None) -> tuple[Any, Any]:
    """A graph, one for serving if there is a choice, and its signature if it has any."""
    messages = sorted(messages, key=lambda x: "serve" not in x.meta_info_def.tags)
    keys = sorted({name for x in messages for name in x.signature_def})
    if not keys and key is None:
        return messages[0], None
    key = key or (keys[0] if len(keys) == 1 else "serving_default")
    if key not in keys:
        raise ValueError(f"there is no signature {key!r}: choose a --signature among {keys}")
    return next((x, x.signature_def[key]) for x in messages if key in x.signature_def)


def _only_output(message: Any, graph: tf.Graph) -> dict[str, tf.Tensor]:
    likely = {x.name: x for x in likely_outputs(message.graph_def, graph)}
    if len(likely) != 1:
        hint = f", perhaps among {', '.join(likely)}" if likely else ""
        raise ValueError(f"name the results with --output{hint}")
    return likely


def _input(graph: tf.Graph, text: str) -> tf.Tensor:
    name, has_shape, shape = text.partition("=")
    tensor = tensor_named(graph, name)
    if has_shape:
        words = [word.strip() for word in shape.split(",") if word.strip()]
        if not all(word == "?" or word.isdecimal() for word in words):
            raise ValueError(f"--input {text}: a shape is numbers or ?, with commas between")
        tensor.set_shape([None if word == "?" else int(word) for word in words])
    return tensor


def _setting(graph: tf.Graph, text: str) -> tuple[tf.Tensor, Any]:
    name, _, value = text.partition("=")
    try:
        return tensor_named(graph, name), json.loads(value.lower())
    except json.JSONDecodeError:
        raise ValueError(f"--set {text}: a value is a number, true, false or a [list]") from None
