"""`tf.contrib`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from . import crf as crf
    from . import data as data
    from . import framework as framework
    from . import layers as layers
    from . import legacy_seq2seq as legacy_seq2seq
    from . import lookup as lookup
    from . import losses as losses
    from . import metrics as metrics
    from . import opt as opt
    from . import rnn as rnn
    from . import seq2seq as seq2seq
    from . import slim as slim
    from . import tensorboard as tensorboard
    from . import training as training

refuse_missing_names(__name__)
