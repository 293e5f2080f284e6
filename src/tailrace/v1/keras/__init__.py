"""`tf.keras`, of which graph programs use the MNIST loader, initialisers and a few helpers."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from . import datasets as datasets
from . import utils as utils

if TYPE_CHECKING:
    from . import initializers as initializers
    from . import preprocessing as preprocessing
    from . import regularizers as regularizers

refuse_missing_names(__name__)
