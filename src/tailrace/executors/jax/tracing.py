"""Evaluates a Program's nodes on JAX's tracers. Loops and branches become JAX's own."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax

from tailrace import engine
from tailrace.engine import Node, Program

from .rules import RULES, Value, condition


class Trace:
    """`values` has each node's value. `holds` is false if the interpreter might have raised.

    `given` has the values of the parameters, and of any constants that are not to be in the code.
    The conditions of the `trusted` nodes have been seen to already.
    """

    def __init__(
        self,
        program: Program,
        given: Mapping[Node, Value],
        sizes: Sequence[int],
        trusted: Collection[Node] = (),
    ) -> None:
        self.values, self._sizes = dict(given), sizes
        self.holds: Value = True
        self._body_can_fail = False  # If not, its `holds` is dropped, so that nobody waits for it.
        self._constants = {node: x for node, x in given.items() if node.value is not None}
        for node in program.nodes:
            if node not in self.values:
                operands = [self.values[x] for x in node.inputs]
                self.values[node] = value = self._evaluate(node, operands)
                if node not in trusted:
                    self._require(condition(node, value, *operands))
        self.results = [jnp.asarray(self.values[x]) for x in program.results]

    def _require(self, holds: Value) -> None:
        if holds is not True:
            self.holds = holds & self.holds

    def _evaluate(self, node: Node, operands: Sequence[Value]) -> Value:
        primitive, known = node.primitive, node.known
        if node.value is not None:
            return node.value
        if known is not None and engine.is_determined(tuple(known.flat)):
            lengths = engine.concrete(tuple(known.flat), self._sizes)
            return np.array(lengths).astype(node.dtype).reshape(known.shape)
        if primitive is engine.LOOP:
            return self._loop(*operands, **node.attrs)
        if primitive is engine.COND:
            return self._cond(*operands, **node.attrs)
        if 0 in (shape := engine.concrete(node.shape, self._sizes)):
            return np.zeros(shape, node.dtype)
        if primitive in RULES:
            return RULES[primitive](*operands, **node.attrs)
        assert primitive.evaluate
        return primitive.evaluate(jnp, *operands, **node.attrs)

    def _call(self, body: Program, operands: Sequence[Value]) -> tuple[list[Value], Value]:
        given = self._constants | dict(zip(body.feeds, operands, strict=True))
        trace = Trace(body, given, self._sizes)
        self._body_can_fail |= trace.holds is not True
        return trace.results, jnp.asarray(trace.holds)

    def _cond(
        self, predicate: Value, *operands: Value, when_true: Program, when_false: Program
    ) -> list[Value]:
        self._body_can_fail = False
        results, holds = lax.cond(
            predicate,
            lambda: self._call(when_true, operands),
            lambda: self._call(when_false, operands),
        )
        self._require(holds if self._body_can_fail else True)
        return list(results)

    def _loop(
        self,
        count: Value,
        *operands: Value,
        body: Program,
        carried: int,
        sequences: int,
        reverse: bool,
        conditional: bool,
    ) -> list[Value]:
        first, rest = list(map(jnp.asarray, operands[:carried])), operands[carried:]

        def trip(before: tuple[list[Value], Value], rows: Sequence[Value]) -> tuple[Value, Value]:
            results, holds = self._call(body, [*before[0], *rows, *rest[sequences:]])
            return (results[:carried], before[1] & holds), results[carried:]

        self._body_can_fail, start = False, (first, jnp.asarray(True))
        stacks: list[Value] = []
        if conditional:  # A failure ends it, since what went wrong might keep it going for ever.
            last, holds = lax.while_loop(lambda x: x[0][0] & x[1], lambda x: trip(x, ())[0], start)
        else:
            rows = [x[: int(count)] for x in rest[:sequences]]
            (last, holds), stacks = lax.scan(trip, start, rows, int(count), reverse)
        self._require(holds if self._body_can_fail else True)
        return [*last, *stacks]
