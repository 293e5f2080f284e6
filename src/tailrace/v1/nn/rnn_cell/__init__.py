"""`tf.nn.rnn_cell`."""

from ...framework import refuse_missing_names
from .base import *
from .cells import *
from .wrappers import *

refuse_missing_names(__name__)
