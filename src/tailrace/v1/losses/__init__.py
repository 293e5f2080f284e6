"""`tf.losses`."""

from ..framework import refuse_missing_names
from .classification import *
from .distances import *
from .weighting import *

refuse_missing_names(__name__)
