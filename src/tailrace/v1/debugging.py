"""`tf.debugging`: the later names of the assertions."""

from .framework import refuse_missing_names
from .ops.assertions import *  # noqa: F403
from .ops.elementwise import is_finite as is_finite
from .ops.elementwise import is_inf as is_inf
from .ops.elementwise import is_nan as is_nan

refuse_missing_names(__name__)
