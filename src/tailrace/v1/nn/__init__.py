"""`tf.nn`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names
from ..ops.elementwise import sigmoid as sigmoid
from ..ops.elementwise import tanh as tanh
from ..ops.sorting import in_top_k as in_top_k
from ..ops.sorting import top_k as top_k
from .activations import *
from .cross_entropy import *
from .noise import *

if TYPE_CHECKING:
    from ..sparse.embeddings import *
    from . import rnn_cell as rnn_cell
    from .candidates import *
    from .convolutions import *
    from .embeddings import *
    from .normalization import *
    from .pixels import depth_to_space as depth_to_space
    from .pixels import space_to_depth as space_to_depth
    from .pooling import *
    from .recurrence import *

refuse_missing_names(
    __name__,
    {
        "..sparse.embeddings": "embedding_lookup_sparse safe_embedding_lookup_sparse",
        ".candidates": "fixed_unigram_candidate_sampler log_uniform_candidate_sampler "
        "uniform_candidate_sampler",
        ".convolutions": "atrous_conv2d atrous_conv2d_transpose conv1d conv1d_transpose conv2d "
        "conv2d_backprop_input conv2d_transpose conv3d conv3d_transpose convolution "
        "depthwise_conv2d depthwise_conv2d_native separable_conv2d",
        ".embeddings": "embedding_lookup nce_loss sampled_softmax_loss",
        ".normalization": "batch_norm_with_global_normalization batch_normalization "
        "fused_batch_norm local_response_normalization lrn moments weighted_moments",
        ".pixels": "depth_to_space space_to_depth",
        ".pooling": "avg_pool avg_pool1d avg_pool2d avg_pool3d max_pool max_pool1d max_pool2d "
        "max_pool3d max_pool_with_argmax pool",
        ".recurrence": "bidirectional_dynamic_rnn bidirectional_rnn dynamic_rnn raw_rnn rnn "
        "static_bidirectional_rnn static_rnn",
    },
)
