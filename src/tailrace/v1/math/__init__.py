"""`tf.math`: the later names of the arithmetic at the top level."""

from ..framework import refuse_missing_names
from ..nn.activations import l2_normalize as l2_normalize
from ..nn.activations import log_softmax as log_softmax
from ..nn.activations import softmax as softmax
from ..nn.activations import softplus as softplus
from ..nn.activations import softsign as softsign
from ..nn.activations import zero_fraction as zero_fraction
from ..ops.confusion import *
from ..ops.elementwise import *
from ..ops.rearranging import bincount as bincount
from ..ops.rearranging import invert_permutation as invert_permutation
from ..ops.reductions import *
from ..ops.segments import *
from ..ops.sorting import in_top_k as in_top_k
from ..ops.sorting import top_k as top_k
from ..ops.special import *

refuse_missing_names(__name__)
