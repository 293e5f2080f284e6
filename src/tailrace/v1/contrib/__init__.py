"""`tf.contrib`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from . import layers as layers
    from . import opt as opt
    from . import tensorboard as tensorboard

refuse_missing_names(__name__)
