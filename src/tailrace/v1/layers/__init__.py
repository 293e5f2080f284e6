"""`tf.layers`."""

from ..framework import refuse_missing_names
from .base import *
from .convolutional import *
from .core import *
from .normalization import *
from .pooling import *

refuse_missing_names(__name__)
