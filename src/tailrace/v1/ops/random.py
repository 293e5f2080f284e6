"""Random tensors. From the same seeds they have TensorFlow's values."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, Length, Node, Type

from ..framework import (
    DType,
    Tensor,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    dtypes,
    get_default_graph,
    name_scope,
    unshaped,
)
from .elementwise import add
from .shaping import lengths_in, with_rank

__all__ = [
    "multinomial",
    "random_normal",
    "random_shuffle",
    "random_uniform",
    "set_random_seed",
    "truncated_normal",
]

_DEFAULT_GRAPH_SEED = 87654321
_SEED_LIMIT = 2**31 - 1
_FEW = 4  # So many points are compared with every bound. More take a binary search.
_BLOCK = 4  # Words that the generator gives at a time.
_WORDS_PER_TRUNCATED = 256  # Each group of truncated normals has its own part of the stream.


def set_random_seed(seed: int | None) -> None:
    """Make the random operations that are built from now on repeatable."""
    get_default_graph().seed = seed


def seeds(seed: int | None) -> dict[str, int]:
    """The attrs of a random operation in the default graph. Two zeros mean unseeded.

    They depend on how many operations there are, so its inputs must have been built already.
    """
    graph = get_default_graph()
    if seed is None and graph.seed is None:
        return {"seed": 0, "seed2": 0}
    first = (_DEFAULT_GRAPH_SEED if graph.seed is None else int(graph.seed)) % _SEED_LIMIT
    second = (graph.version + graph.unbuilt if seed is None else int(seed)) % _SEED_LIMIT
    return {"seed": first, "seed2": second if first or second else _SEED_LIMIT}


def _columns(vector: Node, rows: Length, width: int) -> list[Node]:
    """The first of each `width` elements, then the second, and so on."""
    matrix = engine.reshape(vector, [rows, width])
    return [engine.squeeze(engine.take(matrix, 1, start, 1), 1) for start in range(width)]


def _groups(count: Length, width: int) -> Length:
    """Enough groups for so many numbers. An exact share of the rows keeps the rows symbolic."""
    dim = engine.dim_of(count)
    is_exact = isinstance(dim, engine.Size) and dim // width != engine.UNKNOWN
    return count // width if is_exact else (count + width - 1) // width


def uniform(stream: Node, count: Length, dtype: engine.DType, stride: int = 1) -> Node:
    """A vector in [0, 1), whose mantissas are random bits."""
    if dtype.kind != "f":
        raise TypeError(f"needs a float dtype, but got {dtype}")
    bits = np.finfo(dtype).nmant
    if bits < 32:
        # The low bits. NumPy has vector code for products and quotients, but not for remainders.
        words = engine.random_words(stream, count, stride) * 2 ** (32 - bits) // 2 ** (32 - bits)
    else:
        words = engine.cast(engine.random_words(stream, count * 2, stride), np.uint64)
        high, low = _columns(words, count, 2)
        words = high % 2 ** (bits - 32) * 2**32 + low
    return engine.cast(words, dtype) * 2.0**-bits


def _normal_pairs(first: Node, second: Node) -> list[Node]:
    """Box and Muller's transform of two uniform vectors."""
    radius = engine.SQRT(-2 * engine.LOG(engine.SELECT(first < 1e-7, 1e-7, first)))
    angle = second * (2 * math.pi)
    return [radius * engine.SIN(angle), radius * engine.COS(angle)]


def _interleaved(columns: list[Node], count: Length) -> Node:
    return engine.take(engine.reshape(engine.stack(columns, 1), [-1]), 0, 0, count)


def _normal(stream: Node, count: Length, dtype: engine.DType) -> Node:
    pairs = _groups(count, 2)
    first, second = _columns(uniform(stream, pairs * 2, dtype), pairs, 2)
    return _interleaved(_normal_pairs(first, second), count)


def _truncated_normal(stream: Node, count: Length, dtype: engine.DType) -> Node:
    """Each group of outputs is the first few of its own eight normals that lie within 2.

    TensorFlow would go on drawing for the one group in 100,000 that needs more; here it gets 0.
    """
    width = _BLOCK * 4 // dtype.itemsize
    groups = _groups(count, width)
    stride, candidates = width * _WORDS_PER_TRUNCATED // _BLOCK, []
    for block in range(8 // width):
        start = stream + engine.constant([0, 0, block], stream.dtype)
        columns = _columns(uniform(start, groups * width, dtype, stride), groups, width)
        for first, second in zip(columns[::2], columns[1::2], strict=True):
            candidates += _normal_pairs(first, second)
    kept = [engine.full([groups], 0, dtype)] * width
    for candidate in reversed(candidates):
        fits = engine.ABS(candidate) < 2
        shifted = zip([candidate, *kept], kept, strict=False)
        kept = [engine.SELECT(fits, new, old) for new, old in shifted]
    return _interleaved(kept, count)


def _define_distribution(op_type: str, draw: Callable[[Node, Length, engine.DType], Node]) -> None:
    def types(shape: Node, *, dtype: DType, **_: int) -> Type:
        return Type(dtype.numpy, None)

    @define(op_type, "shape:index", types=types, random=True)
    def compose(stream: Node, shape: Node, *, dtype: DType, **_: int) -> Node:
        dims = lengths_in(shape)
        engine.shape_from(dims)  # Refuses a negative length.
        # Half precision is too coarse to compute normals in.
        drawn = dtypes.float32 if dtype.base_dtype is dtypes.half and draw is not uniform else dtype
        values = draw(stream, engine.as_length(engine.total(dims)), drawn.numpy)
        return engine.reshape(engine.cast(values, dtype.numpy), dims)


_define_distribution("RandomUniform", uniform)
_define_distribution("RandomStandardNormal", _normal)
_define_distribution("TruncatedNormal", _truncated_normal)


@define(
    "RandomUniformInt",
    "shape:index minval maxval",
    types=lambda shape, low, high, **_: Type(low.dtype, None),
    random=True,
)
def _uniform_integers(stream: Node, shape: Node, low: Node, high: Node, **_: int) -> Node:
    dims = lengths_in(shape)
    count = engine.total(dims)
    span = engine.check(high - low, low < high, "needs minval {} below maxval {}", low, high)
    words = engine.random_words(stream, count * 2 if low.dtype.itemsize == 8 else count)
    if low.dtype.itemsize == 8:
        lower, upper = _columns(engine.cast(words, np.uint64), count, 2)
        words = upper * 2**32 + lower
    offsets = engine.cast(words % engine.cast(with_rank(span, 0), words.dtype), low.dtype)
    return engine.reshape(low + offsets, dims)


def _shape_tensor(shape: Any) -> Tensor:
    is_empty = isinstance(shape, list | tuple) and not shape
    return convert_to_tensor(shape, dtypes.int32 if is_empty else None, "shape")


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    dtype = as_dtype(dtype).base_dtype
    if maxval is None and dtype.is_integer:
        raise ValueError("tf.random_uniform needs a maxval for integers")
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        shape = _shape_tensor(shape)
        low = convert_to_tensor(minval, dtype, "min")
        high = convert_to_tensor(1 if maxval is None else maxval, dtype, "max")
        if dtype.is_integer:
            return apply("RandomUniformInt", scope, shape, low, high, **seeds(seed))
        unit = apply("RandomUniform", None, shape, dtype=dtype, **seeds(seed))
        return add(unit * (high - low), low, scope)


def _scaled(
    op_type: str, scope: str, shape: Any, mean: Any, stddev: Any, dtype: Any, seed: int | None
) -> Tensor:
    shape, dtype = _shape_tensor(shape), as_dtype(dtype).base_dtype
    mean = convert_to_tensor(mean, name="mean", dtype_hint=dtype)
    stddev = convert_to_tensor(stddev, name="stddev", dtype_hint=dtype)
    return add(apply(op_type, None, shape, dtype=dtype, **seeds(seed)) * stddev, mean, scope)


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "random_normal", [shape, mean, stddev]) as scope:
        return _scaled("RandomStandardNormal", scope, shape, mean, stddev, dtype, seed)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
        return _scaled("TruncatedNormal", scope, shape, mean, stddev, dtype, seed)


@define("RandomShuffle", "value", types=unshaped(), random=True, differentiable=False)
def _shuffle(stream: Node, value: Node, **_: int) -> Node:
    if not value.rank:
        return value
    keys = uniform(stream, engine.length(value, 0), np.dtype(np.float64))
    return engine.GATHER(value, engine.ARGSORT(keys))


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "RandomShuffle", [value]) as scope:
        return apply("RandomShuffle", scope, value, **seeds(seed))


def bounds_passed(bounds: Node, points: Node) -> Node:
    """For each of a row of points, how many of its row of rising bounds do not exceed it."""
    count, samples = bounds.shape[1], points.shape[1]
    if not (isinstance(count, int) and count) or (isinstance(samples, int) and samples <= _FEW):
        passed = engine.expand_dims(bounds, 1) <= engine.expand_dims(points, 2)
        return engine.reduce(engine.SUM, engine.cast(passed, INDEX), 2)
    flat = engine.reshape(bounds, [engine.element_count(bounds)])
    before_row = engine.positions(bounds, 0, INDEX) * count - 1
    found = engine.full(engine.lengths(points), 0, INDEX)
    for bit in reversed(range(count.bit_length())):
        further = engine.MINIMUM(found + 2**bit, count)
        found = engine.SELECT(engine.GATHER(flat, before_row + further) <= points, further, found)
    return found


@define("Multinomial", "logits num_samples:index", random=True)
def _multinomial(
    stream: Node, logits: Node, num_samples: Node, *, output_dtype: DType, **_: int
) -> Node:
    """A sample is the number of classes whose cumulative chance does not exceed a uniform."""
    wide = engine.cast(with_rank(logits, 2), np.float64)
    rows, samples = engine.length(wide, 0), engine.as_length(with_rank(num_samples, 0))
    bounds = engine.CUMULATIVE_SUM(engine.softmax(wide), axis=1)
    draws = engine.reshape(uniform(stream, rows * samples, wide.dtype), [rows, samples])
    draws *= engine.reduce(engine.MAX, bounds, 1, keepdims=True)
    return engine.cast(bounds_passed(bounds, draws), output_dtype.numpy)


def multinomial(
    logits: Any,
    num_samples: Any,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    dtype = dtypes.int64 if output_dtype is None else as_dtype(output_dtype)
    with name_scope(name, "multinomial", [logits]):
        return apply("Multinomial", None, logits, num_samples, output_dtype=dtype, **seeds(seed))


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)
