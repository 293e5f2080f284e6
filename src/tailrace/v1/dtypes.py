"""`tf.dtypes`."""

from .framework import refuse_missing_names
from .framework.dtypes import *  # noqa: F403
from .ops.casting import cast as cast

refuse_missing_names(__name__)
