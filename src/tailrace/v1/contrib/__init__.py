"""`tf.contrib`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from . import layers as layers

refuse_missing_names(__name__)
