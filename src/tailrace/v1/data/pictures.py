"""Decodes the pictures of a few elements side by side, since Pillow lets go of the GIL."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np

from tailrace.engine import Array

from .. import errors
from ..framework import Operation, Tensor
from ..runtime.hosted import DECODERS
from ..runtime.schedule import Schedule, in_order
from ..runtime.session import Session
from ..runtime.stages import decoders_of
from ..runtime.steps import Element, string

PICTURES_A_THREAD = 4
_FEWEST_BYTES = 8192  # With a smaller file, most of the time goes on its header, in Python.
# What may run before an element is asked for, and then again.
_HARMLESS = ("Add", "Const", "Identity", "ReadFile", "StringJoin")


def early_decoder(results: Sequence[Tensor], fed: Sequence[Tensor]) -> Operation | None:
    """The first decoder whose bytes are given, or are those of a file whose name is."""
    for op in in_order(decoders_of(results, fed)):
        before = Schedule([op], set(fed)).live - {op}
        if all(x.type in _HARMLESS for x in before):
            return op
    return None


def decode_together(
    session: Session, op: Operation, feeds: Sequence[dict[Tensor, Array]], threads: int
) -> list[Element]:
    """What `op` gives for each of the feeds. No thread outlives the call.

    It is nothing where that failed: the fault shows again when the element's turn comes.
    """
    from concurrent.futures import ThreadPoolExecutor

    files = [string(b"")] * len(feeds)
    for place, feed_dict in enumerate(feeds):
        with contextlib.suppress(errors.OpError):
            files[place] = np.asarray(Session.run(session, op.inputs[0], feed_dict), object)

    def decode(file: Array) -> Element:
        try:
            return DECODERS[op.type](op, [file])
        except errors.OpError:
            return []

    if sum(len(x) for file in files for x in file.flat) < _FEWEST_BYTES * len(files):
        return list(map(decode, files))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(decode, files))
