"""`tf.contrib.seq2seq`."""

from ...framework import refuse_missing_names
from .attention import *
from .beams import *
from .decoding import *
from .helpers import *
from .loss import *

refuse_missing_names(__name__)
