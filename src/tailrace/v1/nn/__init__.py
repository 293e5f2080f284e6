"""`tf.nn`."""

from ..framework import refuse_missing_names
from ..ops.elementwise import sigmoid as sigmoid
from ..ops.elementwise import tanh as tanh
from ..ops.sorting import in_top_k as in_top_k
from ..ops.sorting import top_k as top_k
from .activations import *
from .candidates import *
from .convolutions import *
from .cross_entropy import *
from .embeddings import *
from .noise import *
from .normalization import *
from .pooling import *

refuse_missing_names(__name__)
