"""`tf.contrib.rnn`: all of `tf.nn.rnn_cell`, the static drivers, and a few cells of its own."""

from ...framework import refuse_missing_names
from ...nn.recurrence import assert_like_rnncell as assert_like_rnncell
from ...nn.recurrence import static_bidirectional_rnn as static_bidirectional_rnn
from ...nn.recurrence import static_rnn as static_rnn
from ...nn.rnn_cell.base import *
from ...nn.rnn_cell.cells import *
from ...nn.rnn_cell.wrappers import *
from .cells import *
from .cells import _linear as _linear
from .stacks import *

refuse_missing_names(__name__)
