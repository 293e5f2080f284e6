"""`tf.random`: the later names of the random operations."""

from ..framework import refuse_missing_names
from ..nn.candidates import *
from ..ops import random as _random

normal, uniform, shuffle = _random.random_normal, _random.random_uniform, _random.random_shuffle
truncated_normal, set_random_seed = _random.truncated_normal, _random.set_random_seed
multinomial, categorical = _random.multinomial, _random.categorical

refuse_missing_names(__name__)
