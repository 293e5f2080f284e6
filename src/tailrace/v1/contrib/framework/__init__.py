"""`tf.contrib.framework`."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from ...train.checkpoint_reading import init_from_checkpoint as init_from_checkpoint
    from ...train.checkpoint_reading import list_variables as list_variables
    from ...train.checkpoint_reading import load_checkpoint as load_checkpoint
    from ...train.checkpoint_reading import load_variable as load_variable

refuse_missing_names(
    __name__, {"...train": "init_from_checkpoint list_variables load_checkpoint load_variable"}
)
