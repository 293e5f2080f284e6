"""`tf.sparse`: the later names of the sparse operations at the top level."""

from ..framework import refuse_missing_names
from ..framework.sparse_tensor import SparseTensor as SparseTensor
from ..ops import segments as _segments
from . import arithmetic as _arithmetic
from . import arrangement as _arrangement
from . import conversion as _conversion
from .conversion import from_dense as from_dense

add, reduce_sum = _arithmetic.sparse_add, _arithmetic.sparse_reduce_sum
matmul = sparse_dense_matmul = _arithmetic.sparse_tensor_dense_matmul
concat, fill_empty_rows = _arrangement.sparse_concat, _arrangement.sparse_fill_empty_rows
reorder, reshape = _arrangement.sparse_reorder, _arrangement.sparse_reshape
retain, transpose = _arrangement.sparse_retain, _arrangement.sparse_transpose
placeholder, to_dense = _conversion.sparse_placeholder, _conversion.sparse_tensor_to_dense
to_indicator = _conversion.sparse_to_indicator
segment_mean, segment_sum = _segments.sparse_segment_mean, _segments.sparse_segment_sum
segment_sqrt_n = _segments.sparse_segment_sqrt_n

refuse_missing_names(__name__)
