"""`tf.version`."""

from . import VERSION as VERSION
from .framework import refuse_missing_names

refuse_missing_names(__name__)
