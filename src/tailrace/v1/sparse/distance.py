"""Levenshtein's distance between the sequences along sparse tensors' last axis."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Type

from ..framework import Tensor, apply
from ..runtime.hosted import define_host
from .coordinates import sparse_argument

__all__ = ["edit_distance"]


def _levenshtein(first: Sequence[Any], second: Sequence[Any]) -> int:
    costs = list(range(len(second) + 1))
    for done, item in enumerate(first, 1):
        above, costs = costs, [done]
        for position, other in enumerate(second):
            replacing = above[position] + (item != other)
            costs.append(min(replacing, above[position + 1] + 1, costs[position] + 1))
    return costs[-1]


def _sequences(indices: Array, values: Array, shape: Array) -> dict[tuple[int, ...], list[Any]]:
    """Programs declare the last length as 1 whatever it is, so that one is not checked."""
    if indices.shape != (len(values), len(shape)):
        raise ValueError(f"has indices of the shape {indices.shape} for {len(values)} values")
    found = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        found[tuple(index[:-1])].append(value)
    return found


def _distances_type(*parts: Node, **_: bool) -> Type:
    first, second = (x.value for x in parts[2::3])
    if first is None or second is None or first.shape != second.shape:
        return Type(np.dtype(np.float32), None)
    return Type(np.dtype(np.float32), engine.shape_from(np.maximum(first, second)[:-1].tolist()))


@define_host(
    "EditDistance",
    "hypothesis_indices:index hypothesis_values hypothesis_shape:index "
    "truth_indices:index truth_values truth_shape:index",
    _distances_type,
)
def _edit_distance(*parts: Array, normalize: bool) -> Array:
    ranks = [len(shape) for shape in parts[2::3]]
    if ranks[0] != ranks[1] or ranks[0] < 2:
        raise ValueError(f"needs two tensors of one rank, at least 2, but got the ranks {ranks}")
    guesses, truths = _sequences(*parts[:3]), _sequences(*parts[3:])
    distances = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
    for place in {*guesses, *truths}:
        if not all(0 <= i < size for i, size in zip(place, distances.shape, strict=True)):
            raise ValueError(f"has a sequence at {place}, outside the shape {distances.shape}")
        edits, size = _levenshtein(guesses[place], truths[place]), len(truths[place])
        distances[place] = edits if not normalize else edits / size if size else math.inf
    return distances


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance"
) -> Tensor:
    """With `normalize`, each distance is divided by the length of its truth."""
    parts = *sparse_argument(hypothesis).parts(), *sparse_argument(truth).parts()
    return apply("EditDistance", name, *parts, normalize=normalize)
