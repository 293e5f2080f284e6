"""`tf.keras.preprocessing`, of which there is only the padding of sequences."""

from ...framework import refuse_missing_names
from . import sequence as sequence

refuse_missing_names(__name__)
