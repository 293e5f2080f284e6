"""`tf.contrib.opt`."""

from ...framework import refuse_missing_names
from .adam_variants import *
from .external import *

refuse_missing_names(__name__)
