"""`tf.contrib.layers`."""

from ...framework import refuse_missing_names
from .affine import *
from .initializers import *
from .normalization import *
from .regularizers import *
from .simple import *
from .training import *

refuse_missing_names(__name__)
