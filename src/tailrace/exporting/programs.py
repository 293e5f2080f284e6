"""A Program as an ONNX model. Its loops and branches become ONNX's, with graphs of their own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import helper

from tailrace import __version__, engine
from tailrace.engine import INDEX, Array, Node, Program, Type

from .builder import Builder, value_info
from .rules import RULES, rule

OPSET, IR_VERSION = 18, 8  # What ONNX Runtime has read since 1.14.
LARGEST_FILE = 2**31 - 1  # The limit of a protocol buffer.
_COUNT, _FLAG = Type(INDEX, ()), Type(np.dtype(bool), ())


def to_model(
    inputs: Mapping[str, Node], outputs: Mapping[str, Node], state: Mapping[Node, Array]
) -> Any:
    """`inputs` are parameters of no symbolic size; `state` gives any others their values."""
    b = Builder()
    values: dict[Node, Any] = {x: b.constant(array, x.dtype) for x, array in state.items()}
    values |= {x: name for name, x in inputs.items()}
    results = _emit(b, list(outputs.values()), values)
    described = [value_info(name, x.type) for name, x in outputs.items()]
    used = _used(b, results)
    if sum(len(x.raw_data) for x in used) > LARGEST_FILE:
        raise ValueError("the weights take more than the 2 GiB that one ONNX file can hold")
    graph = b.graph(
        "tailrace",
        [value_info(name, x.type) for name, x in inputs.items()],
        list(zip(results, described, strict=True)),
        initializer=used,
    )
    return helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="tailrace",
        producer_version=__version__,
    )


def _used(b: Builder, results: Sequence[str]) -> list[Any]:
    """The constants that some node reads. A runtime warns of any other."""
    names, pending = set(results), list(b.nodes)
    while pending:
        names.update((node := pending.pop()).input)
        pending += [inner for attr in node.attribute for inner in attr.g.node]
    return [x for x in b.constants.values() if x.name in names]


def _operands(node: Node) -> Sequence[Node]:
    """Those that the value depends on: what only a check needs is left out with the check."""
    return node.inputs[:1] if node.primitive is engine.CHECK else node.inputs


def _emit(b: Builder, results: Sequence[Node], values: dict[Node, Any]) -> list[str]:
    order, needed = engine.topological_order(results), set(results)
    for node in reversed(order):
        needed.update(_operands(node) if node in needed else ())
    for node in (x for x in order if x in needed and x not in values):
        try:
            if node.primitive not in RULES:
                is_call = node.primitive is engine.HOST
                raise NotImplementedError("a call of Python" if is_call else node.primitive.name)
            values[node] = RULES[node.primitive](b, node, *(values[x] for x in _operands(node)))
        except NotImplementedError as error:
            raise ValueError(f"cannot export {node.origin or node}: it needs {error}") from None
    return [values[x] for x in results]


def _body(b: Builder, program: Program, arguments: Sequence[str]) -> list[tuple[str, Any]]:
    results = _emit(b, program.results, dict(zip(program.feeds, arguments, strict=True)))
    pairs = zip(results, program.results, strict=True)
    return [(value, value_info(b.name("result"), x.type)) for value, x in pairs]


@rule(engine.PART)
def _part(b: Builder, node: Node, bundle: Sequence[str]) -> str:
    return bundle[int(node.attrs["index"])]


@rule(engine.COND)
def _cond(b: Builder, node: Node, predicate: str, *operands: str) -> list[str]:
    def branch(program: Program) -> Any:
        inner = Builder(b)
        return inner.graph(b.name("branch"), [], _body(inner, program, operands))

    first, second = node.attrs["when_true"], node.attrs["when_false"]
    graphs = {"then_branch": branch(first), "else_branch": branch(second)}
    return b.several(len(first.results), "If", predicate, **graphs)


@rule(engine.LOOP)
def _loop(b: Builder, node: Node, count: str, *operands: str) -> list[str]:
    body, carried, reverse = (node.attrs[key] for key in ("body", "carried", "reverse"))
    end = carried + node.attrs["sequences"]
    types = [_COUNT, _FLAG, *(x.type for x in body.feeds[:carried])]
    arguments = [value_info(b.name("argument"), type) for type in types]
    trip, _, *state = (x.name for x in arguments)
    inner, last = Builder(b), b("Sub", count, b.constant(1))
    trip = inner("Sub", last, trip) if reverse else trip
    rows = [inner("Gather", x, trip) for x in operands[carried:end]]
    outputs = _body(inner, body, [*state, *rows, *operands[end:]])
    always = b.constant(True, bool)
    starts, goes_on = (
        (operands[0], outputs[0][0]) if node.attrs["conditional"] else (always, always)
    )
    flag = goes_on, value_info(b.name("result"), _FLAG)
    graph = inner.graph(b.name("body"), arguments, [flag, *outputs])
    results = b.several(len(outputs), "Loop", count, starts, *operands[:carried], body=graph)
    if reverse:
        results[carried:] = [b("Gather", x, b.steps(last, count, -1)) for x in results[carried:]]
    return results


@rule(*engine.CONVOLUTIONS)
def _convolution(b: Builder, node: Node, *operands: str) -> str:
    """Runtimes have a convolution only for float32. All else is a product of windows."""
    attrs, rank = node.attrs, len(node.attrs["strides"])
    if node.primitive is engine.CONVOLUTION and node.dtype == np.float32:
        image = b("Transpose", operands[0], perm=[0, rank + 1, *range(1, rank + 1)])
        filter = b("Transpose", operands[1], perm=[rank + 1, rank, *range(rank)])
        pads = [margins[side] for side in (0, 1) for margins in attrs["padding"]]
        steps = {"strides": attrs["strides"], "dilations": attrs["dilations"], "pads": pads}
        return b("Transpose", b("Conv", image, filter, **steps), perm=[0, *range(2, rank + 2), 1])
    values = {engine.parameter(x.type): name for x, name in zip(node.inputs, operands, strict=True)}
    return _emit(b, [engine.as_product(node.primitive, *values, **attrs)], values)[0]
