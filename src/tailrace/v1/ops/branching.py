"""`tf.cond`, `tf.case` and `tf.switch_case`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from tailrace import engine
from tailrace.engine import Node, Outcome, Type

from .. import errors
from ..framework import (
    Operation,
    Tensor,
    control_dependencies,
    convert_to_tensor,
    define_special,
    dtypes,
    either,
    name_scope,
    nest,
    user_location,
)
from ..runtime.bodies import Body, Enclosure, enclose, result_types
from ..runtime.lowering import Lowering
from .assertions import Assert
from .casting import cast
from .control import identity
from .elementwise import equal, logical_or
from .tensor_arrays import flow_of, with_flows

__all__ = ["case", "cond", "switch_case"]


def truth(predicate: Node) -> Node:
    """A predicate as a scalar. It may have any shape that holds one element."""
    if predicate.dtype != bool:
        raise TypeError(f"needs a boolean predicate, but got {predicate.dtype}")
    return engine.reshape(predicate, [])


@define_special("If", "*cond:any *input:any", result_types)
def _if(lowering: Lowering, op: Operation) -> list[Node]:
    inside = Enclosure(lowering, op, 1)
    predicate = truth(inside.arguments[0])

    def branch(body: Body, other: Body, context: Sequence[Node]) -> Outcome:
        try:
            return inside.run(body, (), context)
        except errors.InvalidArgumentError as error:
            # Shapes that do not fit are a fault only if the branch is taken. With a symbolic
            # size among them, the run is lowered again with numbers.
            if predicate.value is not None or any(map(_has_symbol, context)):
                raise
            failure = engine.host(functools.partial(_raise, error), predicate.type)
            return Outcome(inside.run(other, (), context).results, [failure])

    first, second = op.attrs["bodies"]
    results, effects = engine.cond(
        predicate,
        functools.partial(branch, first, second),
        functools.partial(branch, second, first),
        [*inside.state, *inside.invariants],
    )
    count = len(first.results)
    return inside.finish(results[:count], results[count:], effects)


def _has_symbol(node: Node) -> bool:
    return any(not isinstance(n, int) and n != engine.UNKNOWN for n in node.type.shape or ())


def _raise(error: Exception) -> NoReturn:
    raise error


def _unwrapped(value: Any) -> Any:
    return value[0] if type(value) in (list, tuple) and len(value) == 1 else value


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Callable[[], Any] | None = None,
    fn2: Callable[[], Any] | None = None,
) -> Any:
    """What one function builds or the other. Unless `strict`, a list of one comes back bare."""
    functions = {
        "true_fn": either(true_fn=true_fn, fn1=fn1),
        "false_fn": either(false_fn=false_fn, fn2=fn2),
    }
    for label, function in functions.items():
        if not callable(function):
            raise TypeError(f"tf.cond needs a function as its {label}, not {function!r}")
    returned: list[Any] = []

    def build(label: str, _: list[Tensor]) -> list[Tensor]:
        value = functions[label]()
        if value is None:
            raise ValueError(user_location().annotate(f"the {label} of tf.cond returns nothing"))
        returned.append(value if strict else _unwrapped(value))
        return [_branch_result(x, pred) for x in nest.flatten(value) if x is not None]

    with name_scope(name, "cond", [pred]):
        pred = convert_to_tensor(pred)
        truth(pred.node)
        bodies = [Body.build(functools.partial(build, label)) for label in functions]
        types = _merged_types(returned, bodies)
        return with_flows(returned[0], enclose("If", [pred], bodies, types, "Merge"))


def _branch_result(value: Any, predicate: Tensor) -> Tensor:
    """As in TensorFlow, an operation comes back as the predicate, once it has run."""
    if isinstance(value, Operation):
        with control_dependencies([value]):
            return identity(predicate)
    return identity(flow_of(value))


def _merged_types(returned: Sequence[Any], bodies: Sequence[Body]) -> list[Type]:
    first, second = (body.results for body in bodies)
    nest.assert_same_structure(returned[0], returned[1], check_types=False)
    if [x.dtype for x in first] != [x.dtype for x in second]:
        shown = " and ".join(str([x.dtype.name for x in results]) for results in (first, second))
        problem = f"the branches of tf.cond must return the same dtypes, but return {shown}"
        raise ValueError(user_location().annotate(problem))
    return [engine.widest(a.node.type, b.node.type) for a, b in zip(first, second, strict=True)]


def case(
    pred_fn_pairs: Any,
    default: Callable[[], Any] | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """What the function of the first true predicate builds, else what the default does."""
    if type(pred_fn_pairs) is dict:  # TensorFlow orders a plain dict by the predicates' names.
        pred_fn_pairs = sorted(pred_fn_pairs.items(), key=lambda pair: pair[0].name)
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError(f"tf.case needs pairs of a predicate and a function, not {pairs!r}")
    if not pairs and default is None:
        raise ValueError("tf.case needs at least one pair, or a default")
    with name_scope(name, "case", [predicate for predicate, _ in pairs]):
        holding = sum(cast(predicate, dtypes.int32) for predicate, _ in pairs)
        checks = []
        if exclusive and pairs:
            checks.append(Assert(holding <= 1, ["exclusive=True, but several predicates are true"]))
        if default is None:
            checks.append(Assert(holding >= 1, ["there is no default, and no predicate is true"]))
            default = pairs.pop()[1]
        with control_dependencies(checks):
            return _first_true(pairs, default, strict)


def _first_true(pairs: Sequence[Any], default: Callable[[], Any], strict: bool) -> Any:
    """By halves: a chain of branches would nest as deep as there are pairs."""
    if not pairs:
        return default()
    half = max(len(pairs) // 2, 1)
    return cond(
        functools.reduce(logical_or, [predicate for predicate, _ in pairs[:half]]),
        lambda: _first_true(pairs[: half - 1], pairs[half - 1][1], strict),
        lambda: _first_true(pairs[half:], default, strict),
        strict,
    )


def switch_case(
    branch_index: Any,
    branch_fns: Any,
    default: Callable[[], Any] | None = None,
    name: str = "switch_case",
) -> Any:
    """An index without a function takes the default, or else the last function."""
    listed = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    functions: dict[int, Any] = dict(enumerate(listed) if all(map(callable, listed)) else listed)
    if not functions or sorted(functions) != list(range(len(listed))):
        raise ValueError(f"tf.switch_case needs indices from 0 up, not {sorted(functions)}")
    with name_scope(name, "switch_case", [branch_index]):
        default = default or functions.pop(max(functions))
        pairs = [(equal(branch_index, index), function) for index, function in functions.items()]
        return case(pairs, default, strict=True)
