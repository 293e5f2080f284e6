"""Philox 4x32-10, the counter-based generator that TensorFlow uses.

A stream is an int64 vector (seed, second seed, offset). Block `offset + i` of a stream is four
words that depend on nothing else, so every executor gives the same numbers in any order.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrangement import shape_from
from .node import Node, Primitive
from .sizes import INDEX, Length, as_node
from .types import Type

STREAM = Type(INDEX, (3,))
ROUNDS = 10
MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
LOW_WORD = 0xFFFFFFFF
BLOCKS_AT_ONCE = 16384  # Keeps the rounds in cache, which is about three times as fast.


def blocks(xp: Any, stream: Any, numbers: Any) -> Any:
    """The four words of each of these blocks, in one vector."""
    seed, second_seed, offset = stream.astype(xp.uint64)
    counter, low_seed, high_seed = offset + numbers, seed & LOW_WORD, seed >> 32
    a, b, c, d = counter & LOW_WORD, counter >> 32, second_seed & LOW_WORD, second_seed >> 32
    for round in range(ROUNDS):
        # In place, where arrays allow it. High halves are cleared only before a product.
        a *= MULTIPLIERS[0]
        c *= MULTIPLIERS[1]
        b ^= c >> 32
        b ^= low_seed + round * KEY_STEPS[0]
        b &= LOW_WORD
        d ^= a >> 32
        d ^= high_seed + round * KEY_STEPS[1]
        d &= LOW_WORD
        a, b, c, d = b, c, d, a
    return xp.stack([word.astype(xp.uint32) for word in (a, b, c, d)], axis=1).reshape(-1)


def _random_words(xp: Any, stream: Any, size: Any, stride: int) -> Any:
    count = max(-(-int(size) // 4), 0)
    words = np.empty(4 * count, np.uint32)
    for start in range(0, count, BLOCKS_AT_ONCE):
        stop = min(start + BLOCKS_AT_ONCE, count)
        numbers = np.arange(start, stop, dtype=np.uint64) * stride
        words[4 * start : 4 * stop] = blocks(np, stream, numbers)
    return words[: int(size)]


RANDOM_WORDS = Primitive(
    "random_words",
    shape=lambda stream, size, stride: shape_from([size]),
    dtype=lambda stream, size, stride: np.uint32,
    evaluate=_random_words,
)


def random_words(stream: Node, size: Length, stride: int = 1) -> Node:
    """A uint32 vector: the words of every `stride`-th block, from the stream's offset on."""
    return RANDOM_WORDS(stream, as_node(size), stride=stride)
