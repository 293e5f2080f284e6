"""`tf.nn`."""

from ..framework import refuse_missing_names
from ..ops.elementwise import sigmoid as sigmoid
from ..ops.elementwise import tanh as tanh
from .activations import *
from .cross_entropy import *

refuse_missing_names(__name__)
