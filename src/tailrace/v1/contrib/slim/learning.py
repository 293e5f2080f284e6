"""`slim.learning`."""

from ...framework import refuse_missing_names
from ..layers.training import clip_gradient_norms as clip_gradient_norms
from ..layers.training import create_train_op as create_train_op
from ..layers.training import multiply_gradients as multiply_gradients

refuse_missing_names(__name__)
