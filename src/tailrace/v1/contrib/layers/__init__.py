"""`tf.contrib.layers`."""

from ...framework import refuse_missing_names
from .initializers import *
from .regularizers import *

refuse_missing_names(__name__)
