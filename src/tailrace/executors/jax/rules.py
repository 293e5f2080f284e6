"""What JAX needs beyond the primitives' own meanings, which are traced wherever they can be.

A rule stands in for a meaning that writes in place, looks at values, or would answer differently.
Traced code cannot raise, so a condition says when the interpreter would not have.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tailrace import engine
from tailrace.engine import Primitive, factorizations, random, replaced, span

Value: TypeAlias = Any
"""A traced array, or one of NumPy's where it is known while tracing, as every length is."""

Steps: TypeAlias = tuple[int, ...]


def _adjoint(linear: Callable[[Value], Value], shape: tuple[Value, ...], y: Value) -> Value:
    """The transpose of a linear function from arrays of the shape, applied to `y`."""
    like = jax.ShapeDtypeStruct(tuple(map(int, shape)), y.dtype)
    return jax.linear_transpose(linear, like)(jnp.asarray(y))[0]


def _lowest(start: Value, size: int, step: int) -> Value:
    """The least of a window's positions."""
    return start + min((size - 1) * step, 0)


def _fits(part: Value, whole: Value, start: Value, axis: int, step: int) -> Value:
    size = part.shape[axis]
    lowest, spare = _lowest(start, size, step), whole.shape[axis] - span(size, abs(step))
    fits = size == 0 or (lowest >= 0) & (lowest <= spare)
    return fits if isinstance(fits, jax.Array) else bool(fits)


def _slice(x: Value, start: Value, size: Value, axis: int, step: int) -> Value:
    covered = span(int(size), abs(step))
    if covered > x.shape[axis]:
        return jnp.zeros(replaced(x.shape, axis, int(size)), x.dtype)
    run = lax.dynamic_slice_in_dim(x, _lowest(start, int(size), step), covered, axis)
    return lax.slice_in_dim(run if step > 0 else jnp.flip(run, axis), 0, None, abs(step), axis)


def _spread(x: Value, start: Value, size: Value, axis: int, step: int) -> Value:
    spare = int(size) - span(x.shape[axis], abs(step))
    zeros = jnp.zeros(replaced(x.shape, axis, int(size)), x.dtype)
    if spare < 0 or not x.size:
        return zeros

    def padded(before: int, after: int) -> Value:
        widths = replaced([(0, 0, 0)] * x.ndim, axis, (before, after, abs(step) - 1))
        return lax.pad(x if step > 0 else jnp.flip(x, axis), np.zeros((), x.dtype), widths)

    lowest = _lowest(start, x.shape[axis], step)
    if isinstance(lowest, jax.Array):
        return lax.dynamic_update_slice_in_dim(zeros, padded(0, 0), lowest, axis)
    return padded(int(lowest), spare - int(lowest))


def _windows(x: Value, window: Steps, strides: Steps, dilations: Steps) -> Value:
    """Only reshapes and slices, which XLA fuses into the reduction of a pooling."""
    for number, (size, stride, dilation) in enumerate(zip(window, strides, dilations, strict=True)):
        axis = 2 * number + 1
        places = (x.shape[axis] - span(size, dilation)) // stride + 1
        run = functools.partial(lax.slice_in_dim, x, axis=axis)
        if dilation == 1 and (stride == size or places == 1):
            x = run(0, places * size).reshape(replaced(x.shape, axis, places, size))
        else:
            starts = range(0, size * dilation, dilation)
            x = jnp.stack([run(at, at + span(places, stride), stride) for at in starts], axis + 1)
    last = x.ndim - 1
    return x.transpose(0, *range(1, last, 2), *range(2, last, 2), last)


def _overlap_add(patches: Value, *spatial: Value, **steps: Steps) -> Value:
    windows = functools.partial(_windows, window=patches.shape[len(spatial) + 1 : -1], **steps)
    return _adjoint(windows, (len(patches), *spatial, patches.shape[-1]), patches)


def _convolution(
    image: Value, filter: Value, strides: Steps, dilations: Steps, padding: Any
) -> Value:
    spatial = "XYZ"[: len(strides)]
    layouts = f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"
    return lax.conv_general_dilated(image, filter, strides, padding, None, dilations, layouts)


def _transposed_convolution(response: Value, filter: Value, *spatial: Value, **attrs: Any) -> Value:
    shape = (len(response), *spatial, filter.shape[-2])
    return _adjoint(lambda image: _convolution(image, filter, **attrs), shape, response)


def _filter_gradient(image: Value, response: Value, window: Steps, **attrs: Any) -> Value:
    shape = (*window, image.shape[-1], response.shape[-1])
    return _adjoint(lambda filter: _convolution(image, filter, **attrs), shape, response)


def _gather(x: Value, indices: Value) -> Value:
    if not len(x):  # Then the check of the indices fails.
        return jnp.zeros((*indices.shape, *x.shape[1:]), x.dtype)
    return engine.GATHER.evaluate(jnp, x, indices)  # type: ignore[misc]


def _scatter_add(x: Value, indices: Value, rows: Value) -> Value:
    return jnp.asarray(x).at[jnp.asarray(indices, np.int64)].add(rows, mode="drop")


def _scatter(x: Value, indices: Value, rows: Value) -> Value:
    """Of several rows for one index XLA keeps any, so all but the last are sent out of range."""
    indices = jnp.asarray(indices, np.int64)
    order = jnp.arange(indices.size).reshape(indices.shape)
    last = jnp.zeros(len(x), order.dtype).at[indices].max(order, mode="drop")
    return (
        jnp.asarray(x).at[jnp.where(last[indices] == order, indices, len(x))].set(rows, mode="drop")
    )


def _divide(x: Value, y: Value) -> Value:
    """XLA would multiply by a reciprocal, so that 49 / 49 is not 1. In float64 that rounds away."""
    if x.dtype != np.float64:
        return jnp.divide(x.astype(np.float64), y.astype(np.float64)).astype(x.dtype)
    return x / lax.optimization_barrier(jnp.broadcast_arrays(x, y)[1])


def _floor_divide(x: Value, y: Value) -> Value:
    """Division by zero gives what it does in NumPy."""
    return jnp.where(y == 0, x / y if x.dtype.kind == "f" else 0, jnp.floor_divide(x, y))


def _random_words(stream: Value, size: Value, stride: int) -> Value:
    numbers = jnp.arange(-(-int(size) // 4), dtype=np.uint64) * stride
    return random.blocks(jnp, jnp.asarray(stream), numbers)[: int(size)]


RULES: dict[Primitive, Callable[..., Value]] = {
    engine.CHECK: lambda x, *_, message: x,
    engine.SLICE: _slice,
    engine.SPREAD: _spread,
    engine.WINDOWS: _windows,
    engine.OVERLAP_ADD: _overlap_add,
    engine.CONVOLUTION: _convolution,
    engine.TRANSPOSED_CONVOLUTION: _transposed_convolution,
    engine.FILTER_GRADIENT: _filter_gradient,
    engine.GATHER: _gather,
    engine.SCATTER: _scatter,
    engine.SCATTER_ADD: _scatter_add,
    engine.DIVIDE: _divide,
    engine.FLOOR_DIVIDE: _floor_divide,
    engine.RANDOM_WORDS: _random_words,
    # Left to itself, JAX would read both triangles.
    factorizations.CHOLESKY: lambda x: jnp.linalg.cholesky(x, symmetrize_input=False),
    factorizations.EIGENVALUES: lambda x: jnp.linalg.eigh(x, symmetrize_input=False)[0],
    factorizations.EIGENVECTORS: lambda x: jnp.linalg.eigh(x, symmetrize_input=False)[1],
}

# Those that raise in NumPy, where JAX gives NaN.
MAY_NOT_CONVERGE = (
    *(factorizations.SOLVE, factorizations.CHOLESKY),
    *(factorizations.EIGENVALUES, factorizations.EIGENVECTORS),
    *(factorizations.SINGULAR_VALUES, factorizations.SINGULAR_VECTORS),
)


def condition(node: engine.Node, out: Value, *operands: Value) -> Value:
    """A boolean that is false if the node might have raised: plain True, if it never could."""
    match node.primitive, operands:
        case engine.CHECK, (_, holds, *_):
            return jnp.all(holds)
        case engine.SLICE, (x, start, _):
            return _fits(out, x, start, **node.attrs)
        case engine.SPREAD, (x, start, _):
            return _fits(x, out, start, **node.attrs)
        case engine.POWER, (_, exponent) if node.dtype.kind == "i":
            return jnp.all(exponent >= 0)
    return jnp.isfinite(out).all() if node.primitive in MAY_NOT_CONVERGE else True
