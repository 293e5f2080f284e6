"""`tf.metrics`. Each gives its value so far, and a tensor that adds a batch to it when run."""

from ..framework import refuse_missing_names
from .classes import *
from .means import *
from .outcomes import *

refuse_missing_names(__name__)
