"""`tf.contrib.crf`: a chain of tags, scored by each step's tag and by each pair of neighbours.

Scores are of [batch, time, tags], and `transition_params` of [from, to].
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace.engine import Array

from ..framework import Tensor, convert_to_tensor, dtypes, refuse_missing_names
from ..nn.recurrence import select_rows
from ..ops import creation
from ..ops.casting import cast
from ..ops.indexing import batch_gather, gather, one_hot
from ..ops.joining import concat, tile
from ..ops.looping import scan_along
from ..ops.reductions import argmax, reduce_logsumexp, reduce_max, reduce_sum
from ..ops.sequences import sequence_mask
from ..ops.shaping import shape
from ..ops.sharing import get_variable

__all__ = [
    "crf_decode",
    "crf_log_likelihood",
    "crf_log_norm",
    "crf_sequence_score",
    "viterbi_decode",
]

Step = tuple[list[Tensor], list[Tensor]]


def crf_sequence_score(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any
) -> Tensor:
    scores, tags = convert_to_tensor(inputs), convert_to_tensor(tag_indices)
    mask = sequence_mask(sequence_lengths, shape(tags)[1], scores.dtype)
    chosen = one_hot(tags, shape(scores)[2], dtype=scores.dtype) * mask[..., None]
    onward = gather(transition_params, tags[:, :-1])
    return reduce_sum(chosen * scores, [1, 2]) + reduce_sum(chosen[:, 1:] * onward, [1, 2])


def _forward(inputs: Any, lengths: Any, transitions: Any, is_best: bool) -> Step:
    """By its last tag, the score of the best path or of all; and each tag's best predecessor."""
    scores, lengths = convert_to_tensor(inputs), cast(lengths, dtypes.int32)

    def step(state: list[Tensor], slices: list[Tensor]) -> Step:
        (time, before), [here] = state, slices
        pairs = before[..., None] + transitions
        after = here + (reduce_max if is_best else reduce_logsumexp)(pairs, 1)
        pointers = []
        if is_best:  # Past a row's end each tag points to itself.
            same = tile(creation.range(shape(here)[1])[None], [shape(here)[0], 1])
            pointers = [select_rows(time < lengths, argmax(pairs, 1, output_type="int32"), same)]
        return [time + 1, select_rows(time < lengths, after, before)], pointers

    (_, last), pointers = scan_along(step, [1, scores[:, 0]], [scores[:, 1:]], axis=1)
    return [last], pointers


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    [last], _ = _forward(inputs, sequence_lengths, transition_params, is_best=False)
    return reduce_logsumexp(last, 1) * cast(convert_to_tensor(sequence_lengths) > 0, last.dtype)


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Tensor, Any]:
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Any, Any]:
    """The best tags, which are zero past a row's length, and their score."""
    [last], pointers = _forward(potentials, sequence_length, transition_params, is_best=True)

    def back(state: list[Tensor], slices: list[Tensor]) -> Step:
        earlier = batch_gather(slices[0], state[0][:, None])[:, 0]
        return [earlier], [earlier]

    final = argmax(last, 1, output_type=dtypes.int32)
    _, [tags] = scan_along(back, [final], pointers, axis=1, reverse=True)
    tags = concat([tags, final[:, None]], 1)
    return tags * sequence_mask(sequence_length, shape(tags)[1], dtypes.int32), reduce_max(last, 1)


def viterbi_decode(score: Array, transition_params: Array) -> tuple[list[int], Any]:
    """`crf_decode` for one sequence of [time, tags], on arrays."""
    best, pointers = score[0], []
    for here in score[1:]:
        pairs = best[:, None] + transition_params
        best = here + pairs.max(0)
        pointers.append(pairs.argmax(0))
    tags = [int(np.argmax(best))]
    for row in reversed(pointers):
        tags.append(int(row[tags[-1]]))
    return tags[::-1], best.max()


refuse_missing_names(__name__)
