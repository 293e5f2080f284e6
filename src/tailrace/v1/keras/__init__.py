"""`tf.keras`, of which graph programs use the MNIST loader and one helper."""

from ..framework import refuse_missing_names
from . import datasets as datasets
from . import utils as utils

refuse_missing_names(__name__)
