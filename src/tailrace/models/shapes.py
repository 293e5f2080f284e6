"""The layers that some settings ask for. Reading a model needs these, and no graph."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing

from .settings import Settings

# A picture with a shorter side than this is padded and gets a smaller window, lest it vanish.
SHORTEST_UNPADDED = 12
MOST_WEIGHTS = 200_000_000  # Training keeps about five copies, which then fill 4 GB.


class Layer(NamedTuple):
    """Dense weights are [inputs, outputs]; a convolution's are [height, width, in, out]."""

    weights: Array
    biases: Array


def weight_shapes(
    settings: Settings, preprocessing: Preprocessing, class_count: int
) -> list[tuple[int, ...]]:
    shapes: list[tuple[int, ...]] = []
    height, width, depth = picture_shape_of(preprocessing)
    for channels in settings.channels or ():
        is_padded = padding_for(height, width) == "SAME"
        window, lost = (3, 0) if is_padded else (5, 4)
        shapes.append((window, window, depth, channels))
        height, width = (math.ceil((side - lost) / 2) for side in (height, width))
        depth = channels
    sizes = [height * width * depth, *(settings.hidden or ()), class_count]
    shapes += itertools.pairwise(sizes)
    if (count := sum(math.prod(map(int, shape)) for shape in shapes)) > MOST_WEIGHTS:
        raise ValueError(
            f"this network would have {count:,} weights, and the limit is {MOST_WEIGHTS:,}: "
            "choose smaller layers, or give it fewer features"
        )
    return shapes


def check_layers(layers: Sequence[Layer], shapes: Sequence[tuple[int, ...]]) -> None:
    found = [(layer.weights.shape, layer.biases.shape) for layer in layers]
    if found != [(shape, shape[-1:]) for shape in shapes]:
        raise ValueError(
            f"the settings ask for weights of the shapes {list(shapes)}, "
            f"but the model has {[weights for weights, _ in found]}"
        )


def picture_shape_of(preprocessing: Preprocessing) -> tuple[int, int, int]:
    """To a convolution, a row that is no picture is a sequence."""
    return preprocessing.layout.picture_shape or (1, preprocessing.width, 1)


def padding_for(height: int, width: int) -> str:
    return "SAME" if min(height, width) < SHORTEST_UNPADDED else "VALID"
