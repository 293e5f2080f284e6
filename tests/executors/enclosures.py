"""Interval arithmetic over a Program: bounds that every right way of running it must keep within.

The only freedoms are those that the executors claim. A sum may be taken in any order, a library
function may be a few ulp out, and a denormal may be flushed. All else is exact, to the sign of a
zero. Where a freedom reaches a jump, such as a comparison, only the elements behind it are lost.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from tailrace import engine as e
from tailrace.executors.interpreter import as_array

ULPS = 8  # Two implementations, each within 4 ulp of the truth.
LIBRARY = {e.EXP, e.EXPM1, e.LOG, e.LOG1P, e.SIN, e.COS, e.TANH, e.SIGMOID, e.SOFTPLUS}
LIBRARY |= {e.POWER, e.ARCTAN2}
# Each of these never falls as its data rise. They are listed with the data's places.
MONOTONE = dict.fromkeys([e.RESHAPE, e.TRANSPOSE, e.BROADCAST, e.SLICE, e.SPREAD, e.WINDOWS], (0,))
MONOTONE |= dict.fromkeys([e.GATHER, e.MAX, e.MIN, e.CHECK, e.EXPECT_SHAPE, e.HOST], (0,))
MONOTONE |= {e.STOP_GRADIENT: (0,), e.WATCH: (0,), e.SCATTER: (0, 2), e.CONCAT: range(10**6)}
SUMS = {e.SUM, e.SUM_TO, e.CUMULATIVE_SUM, e.OVERLAP_ADD, e.SCATTER_ADD}
SUMS_OF_PRODUCTS = {e.MATMUL, *e.CONVOLUTIONS}


class Undecided(Exception):
    """Rounding may decide a shape, a branch or an error, so there is nothing to hold a run to."""


class Bounds(NamedTuple):
    """A dtype's whole range stands for anything at all, NaN too. A certain NaN is both bounds."""

    low: np.ndarray
    high: np.ndarray

    @property
    def is_open(self):
        if self.low is self.high:
            return np.zeros(self.low.shape, bool)
        return self.low < self.high

    @property
    def is_anything(self):
        least, most = whole_range(self.low.dtype)
        return (self.low == least) & (self.high == most)

    def meets(self, other):
        """For each element, whether some value lies within both."""
        a, b = self, other
        met = (a.low <= b.high) & (b.low <= a.high)
        if a.low.dtype.kind == "f":
            met &= a.is_open | b.is_open | (np.signbit(a.low) == np.signbit(b.low))
            met |= (np.isnan(a.low) & np.isnan(b.low)) | a.is_anything | b.is_anything
        return met


def exactly(value):
    array = as_array(value)
    return Bounds(array, array)


@functools.cache
def whole_range(dtype):
    return dtype.type(e.extreme(dtype, False)), dtype.type(e.extreme(dtype, True))


def opened(bounds, where, ends=None):
    """The bounds, but anything, or between other ends, at some elements."""
    if not np.any(where):
        return bounds
    low, high = ends or whole_range(bounds.low.dtype)
    return Bounds(np.where(where, low, bounds.low), np.where(where, high, bounds.high))


def either_zero(bounds, where):
    tiny = np.finfo(bounds.low.dtype).tiny
    return opened(bounds, where, (np.minimum(bounds.low, -tiny), np.maximum(bounds.high, tiny)))


def widened(bounds, ulps):
    """A bound that has overflowed stays where it is."""
    slack = bounds.low.dtype.type(ulps * np.finfo(bounds.low.dtype).eps)
    low, high = (
        x * (1 + side * slack * np.sign(x)) for x, side in zip(bounds, (-1, 1), strict=True)
    )
    return Bounds(np.asarray(low), np.asarray(high))


def _flushable(bounds):
    if bounds.low.dtype.kind != "f":
        return bounds
    tiny = np.finfo(bounds.low.dtype).tiny
    ends = bounds[:1] if bounds.low is bounds.high else bounds
    small = functools.reduce(np.logical_or, ((np.abs(x) < tiny) & (x != 0) for x in ends))
    return either_zero(bounds, small) if small.any() else bounds


def _spans_zero(x):
    return x.is_open & (x.low <= 0) & (x.high >= 0)


def _elementwise(node, evaluate, operands):
    """The extremes lie at the operands' ends or at zero, but for the exceptions here."""
    primitive, first, last = node.primitive, operands[0], operands[-1]
    if primitive is e.SELECT:
        ends = [np.where(first.low, operands[1][side], last[side]) for side in (0, 1)]
        return opened(Bounds(*ends), first.is_open)
    if all(x.low is x.high for x in operands):
        result = exactly(evaluate(*(x.low for x in operands)))
    elif first.low.dtype.kind != "f":
        is_open = functools.reduce(np.logical_or, (x.is_open for x in operands))
        if node.dtype.kind == "f" and first.low.dtype == bool:
            return Bounds(*map(evaluate, first))
        result = opened(exactly(evaluate(*(x.low for x in operands))), is_open)
    else:
        result = _between_corners(primitive, evaluate, operands)
    if primitive is e.CAST and first.low.dtype.kind == "f" and node.dtype.kind in "iu":
        least, most = (np.float64(x) for x in whole_range(node.dtype))
        return opened(result, ~((first.low > least - 1) & (first.high < most + 1)))
    if primitive is e.FLOOR_DIVIDE and node.dtype.kind == "f":  # It subtracts, and then divides.
        is_large = np.abs(result.low) * np.finfo(node.dtype).eps > 0.25
        return opened(result, is_large, widened(result, 2))
    return widened(result, ULPS) if primitive in LIBRARY and node.dtype.kind == "f" else result


def _between_corners(primitive, evaluate, operands):
    first, last = operands[0], operands[-1]
    ends = [x[:1] if x.low is x.high else x for x in operands]
    corners = [np.asarray(evaluate(*corner)) for corner in itertools.product(*ends)]
    result = Bounds(*(functools.reduce(x, corners) for x in (np.minimum, np.maximum)))
    lost = functools.reduce(np.logical_or, (x.is_anything for x in operands))
    if result.low.dtype.kind == "f":
        lost = lost | (np.isnan(result.low) & ~np.isnan(functools.reduce(np.fmin, corners)))
        if (is_zero := (result.low == 0) | (result.high == 0)).any():
            signs = sum(np.signbit(x).astype(np.int8) for x in corners)
            result = either_zero(result, is_zero & (signs % len(corners) != 0))
    if primitive is e.EQUAL:
        # Equal bounds are one value met twice, as when a maximum is compared with what gave it.
        same = (first.low == last.low) & (first.high == last.high)
        may_meet = (first.low <= last.high) & (last.low <= first.high)
        return opened(exactly(same), lost | (may_meet & ~same))
    if primitive is e.ABS:
        result = opened(result, _spans_zero(first), (0, result.high))
    elif primitive in (e.SIN, e.COS):
        width = first.high - first.low
        result = opened(result, first.is_open, (result.low - width**2, result.high + width**2))
        lost = lost | (width > 1)
    elif primitive is e.MULTIPLY:
        for a, b in (operands, operands[::-1]):
            lost = lost | (_spans_zero(a) & (np.isinf(b.low) | np.isinf(b.high)))
    elif primitive in (e.DIVIDE, e.FLOOR_DIVIDE):
        lost = lost | _spans_zero(last) | (_spans_zero(first) & (last.low == 0))
    elif primitive is e.REMAINDER:
        quotient = _between_corners(e.FLOOR_DIVIDE, np.floor_divide, operands)
        lost = lost | quotient.is_open | ((first.is_open | last.is_open) & np.isinf(quotient.low))
    elif primitive in (e.POWER, e.ARCTAN2) or (primitive is e.CAST and result.low.dtype == bool):
        lost = (
            lost | _spans_zero(first) | (last.is_open & (first.low <= 0) & (primitive is e.POWER))
        )
    return opened(Bounds(*map(np.asarray, result)), lost)


def _summed(node, evaluate, operands):
    """A sum of n terms is within n * eps / 2 of their magnitudes' sum, whatever the order."""
    is_float = [x.low.dtype.kind == "f" for x in operands]
    floats = list(itertools.compress(operands, is_float))

    def over(*arrays):
        given = (np.asarray(x, np.float64) for x in arrays)
        pairs = zip(operands, is_float, strict=True)
        return np.asarray(evaluate(*(next(given) if own else x.low for x, own in pairs)))

    limits, ones = np.finfo(node.dtype), [np.ones(x.low.shape) for x in floats]
    middles = [x.low if x.low is x.high else x.low * np.float64(0.5) + x.high * 0.5 for x in floats]
    middle, terms = over(*middles), over(*ones).max(initial=1)
    inner = [np.where(np.isfinite(x), np.abs(x), 0) for x in middles]
    outer = [
        np.where(np.isfinite(y), np.maximum(-x.low, x.high), 0)
        for x, y in zip(floats, middles, strict=True)
    ]
    size, is_exact = over(*outer), all(x.low is x.high for x in floats)
    radius = size * ((terms + 2) * (limits.eps / 2 + 2 * np.finfo(np.float64).eps))
    if not is_exact:
        radius = radius + np.maximum(size - over(*inner), 0)
    elif all((x == np.rint(x)).all() for x in inner):
        radius = np.where(size * limits.eps < 1, 0, radius)  # Whole numbers add up exactly.
    radius = np.where(size > 0, radius + (radius > 0) * terms * limits.tiny, 0)
    ends = (np.where(radius > 0, middle + side * radius, middle) for side in (-1, 1))
    low, high = (x.astype(node.dtype) for x in ends)
    result = Bounds(low, high) if radius.any() else exactly(middle.astype(node.dtype))
    lost = size > limits.max / 2
    if node.primitive is e.TRANSPOSED_CONVOLUTION:
        # Native code pads the response, and an infinite weight turns those zeros into NaN.
        lost = lost | ~np.isfinite(middles[1]).all(e.replaced(range(node.rank), node.rank - 2))
    if not is_exact and not np.isfinite(middle).all():
        doubtful = [
            _spans_zero(x) | (x.is_open & np.isinf(y)) for x, y in zip(floats, middles, strict=True)
        ]
        lost = lost | (~np.isfinite(middle) & _touched(node, over, doubtful, ones))
    return opened(result, lost)


def _touched(node, over, marks, ones):
    """The results that any marked element goes into, if only to be multiplied by padding."""
    marks = [np.where(x, np.nan, 0) for x in marks]
    if node.primitive in SUMS:
        return np.isnan(over(*marks))
    return np.isnan(sum(over(*e.replaced(ones, i, mark)) for i, mark in enumerate(marks)))


def _multiplied(node, evaluate, x):
    """Whether a product leaves the range on its way depends on the order."""
    limits, terms = np.finfo(node.dtype), math.prod(x.low.shape[i] for i in node.attrs["axes"])
    low, high = (np.abs(end.astype(np.float64)) for end in x)
    sign = evaluate(np.copysign(1.0, x.low))
    ends = [evaluate(pick(low, high)) * sign for pick in (np.minimum, np.maximum)]
    ends = [np.asarray(pick(*ends)).astype(node.dtype) for pick in (np.minimum, np.maximum)]
    plain = np.where(np.isfinite(low) & (low > 0), low, 1)
    lost = evaluate(np.maximum(plain, 1)) > limits.max / 4
    lost |= evaluate(np.minimum(plain, 1)) < limits.tiny * 4
    lost |= (_spans_zero(x) | (x.is_open & np.isinf(low + high))).any(node.attrs["axes"])
    return opened(widened(Bounds(*ends), terms + 2), lost)


class Enclosure:
    """Calling it bounds a Program's results and then its updates.

    `loosen(node, operands, bounds)` may grant a node more freedom.
    """

    def __init__(self, program, sizes, loosen=None):
        self.program, self.sizes, self.loosen = program, sizes, loosen

    def __call__(self, inputs):
        program = self.program
        values = dict(zip([*program.feeds, *program.state], inputs, strict=True))
        with np.errstate(all="ignore"):
            for node in program.nodes:
                if node not in values:
                    values[node] = self.enclose(node, [values[x] for x in node.inputs])
        self.values = values
        return [values[x] for x in (*program.results, *program.updates.values())]

    def enclose(self, node, operands):
        if node.primitive is e.PART:
            return operands[0][node.attrs["index"]]
        if e.is_compound(node):
            return (self.branch if node.primitive is e.COND else self.loop)(*operands, **node.attrs)
        if node.primitive is e.EXTENT:
            return exactly(np.int64(e.resolve(node.attrs["size"], self.sizes)))
        bounds = _flushable(exactly(node.value) if not operands else _computed(node, operands))
        assert bounds.low.dtype == node.dtype, f"{node} gave {bounds.low.dtype}"
        if e.is_determined(node.type.shape):
            assert bounds.low.shape == e.concrete(node.shape, self.sizes), (
                f"{node} has another shape"
            )
        bounds = self.loosen(node, operands, bounds) if self.loosen else bounds
        return bounds if bounds.low is bounds.high or bounds.is_open.any() else exactly(bounds.low)

    def inside(self, body, inputs):
        return Enclosure(body, self.sizes, self.loosen)(inputs)

    def branch(self, predicate, *operands, when_true, when_false):
        return self.inside(when_true if _certain(predicate) else when_false, operands)

    def loop(self, count, *operands, body, carried, sequences, reverse, conditional):
        state, end, trips = operands[:carried], carried + sequences, {}
        for trip in range(int(_certain(count)))[:: -1 if reverse else 1]:
            if conditional and not _certain(state[0]):
                break
            rows = [Bounds(x.low[trip, ...], x.high[trip, ...]) for x in operands[carried:end]]
            results = self.inside(body, [*state, *rows, *operands[end:]])
            state, trips[trip] = results[:carried], results[carried:]
        if not trips:
            types = [x.type for x in body.results[carried:]]
            known = ([0 if n == e.UNKNOWN else n for n in x.shape] for x in types)
            shapes = [(0, *e.concrete(shape, self.sizes)) for shape in known]
            return [*state, *map(exactly, map(np.zeros, shapes, (x.dtype for x in types)))]
        columns = zip(*(trips[trip] for trip in sorted(trips)), strict=True)
        return [*state, *(Bounds(*map(np.stack, zip(*x, strict=True))) for x in columns)]


def _certain(bounds):
    if bounds.is_open.any():
        raise Undecided
    return bounds.low


def _computed(node, operands):
    primitive = node.primitive
    evaluate = functools.partial(primitive.evaluate, np, **node.attrs)
    if primitive.elementwise:
        return _elementwise(node, evaluate, operands)
    if primitive in (e.LENGTH, e.SHAPE):
        return exactly(evaluate(operands[0].low))
    if primitive in (e.NONZERO, e.CHECK):
        _certain(operands[primitive is e.CHECK])
    is_open = [x.low is not x.high and x.is_open.any() for x in operands]
    if primitive in MONOTONE:
        data = MONOTONE[primitive]
        if primitive is e.CHECK or not any(x for i, x in enumerate(is_open) if i not in data):
            sides = [[x[side and i in data] for i, x in enumerate(operands)] for side in (0, 1)]
            low = as_array(evaluate(*sides[0]))
            return Bounds(low, as_array(evaluate(*sides[1])) if any(is_open) else low)
    elif node.dtype.kind == "f" and primitive in (*SUMS, *SUMS_OF_PRODUCTS, e.PRODUCT):
        if primitive is e.PRODUCT:
            return _multiplied(node, evaluate, *operands)
        if not any(x and y.low.dtype.kind != "f" for x, y in zip(is_open, operands, strict=True)):
            return _summed(node, evaluate, operands)
    elif not any(is_open):
        return exactly(evaluate(*(x.low for x in operands)))
    try:
        return opened(
            exactly(
                evaluate(*(np.where(x.is_anything, x.low.dtype.type(), x.low) for x in operands))
            ),
            True,
        )
    except (ValueError, IndexError):
        raise Undecided from None
