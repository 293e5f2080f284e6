"""`tf.contrib.framework`."""

from ...framework import nest as nest
from ...framework import refuse_missing_names
from ...ops.sorting import argsort as argsort
from ...ops.sorting import sort as sort
from ...train.steps import create_global_step as create_global_step
from ...train.steps import get_global_step as get_global_step
from ...train.steps import get_or_create_global_step as get_or_create_global_step
from .argument_scopes import *
from .restoring import *
from .variables import *

refuse_missing_names(__name__)
