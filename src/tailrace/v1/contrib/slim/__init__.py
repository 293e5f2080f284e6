"""`tf.contrib.slim`, which gathers contrib's layers, scopes and variables under one name."""

from typing import TYPE_CHECKING

from ...framework import refuse_missing_names
from ...train.steps import create_global_step as create_global_step
from ...train.steps import get_global_step as get_global_step
from ...train.steps import get_or_create_global_step as get_or_create_global_step
from .. import layers as layers
from .. import losses as losses
from .. import metrics as metrics
from ..framework.argument_scopes import *
from ..framework.restoring import *
from ..framework.variables import *
from ..layers import utils as utils
from ..layers.affine import *
from ..layers.initializers import *
from ..layers.normalization import *
from ..layers.regularizers import *
from ..layers.simple import *
from ..layers.training import *

if TYPE_CHECKING:
    from . import learning as learning
    from . import model_analyzer as model_analyzer

initializers = regularizers = layers

refuse_missing_names(__name__)
