"""`tf.summary`."""

from ..framework import refuse_missing_names
from .operations import *
from .writer import *

refuse_missing_names(__name__)
