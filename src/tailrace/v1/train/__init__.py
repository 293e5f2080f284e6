"""`tf.train`."""

from ..framework import refuse_missing_names
from .optimizer import *

refuse_missing_names(__name__)
