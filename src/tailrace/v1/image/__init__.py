"""`tf.image`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from .boxes import *
from .coding import *
from .colors import *
from .geometry import *
from .levels import *
from .resizing import *

if TYPE_CHECKING:
    from ..nn.pixels import extract_image_patches as extract_image_patches

refuse_missing_names(__name__, {"..nn.pixels": "extract_image_patches"})
