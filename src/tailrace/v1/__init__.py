"""The TensorFlow 1 API: `import tailrace.v1 as tf`.

A subpackage that is not imported here is loaded when it is first used.
"""

from typing import TYPE_CHECKING

from . import errors as errors
from . import nn as nn
from . import train as train
from .errors import OpError as OpError
from .framework import refuse_missing_names
from .framework.building import convert_to_tensor as convert_to_tensor
from .framework.building import get_static_value as get_static_value
from .framework.building import is_tensor as is_tensor
from .framework.building import (
    register_tensor_conversion_function as register_tensor_conversion_function,
)
from .framework.defaults import get_default_session as get_default_session
from .framework.dtypes import *
from .framework.graph import Graph as Graph
from .framework.graph import GraphKeys as GraphKeys
from .framework.graph import get_default_graph as get_default_graph
from .framework.graph import reset_default_graph as reset_default_graph
from .framework.indexed_slices import IndexedSlices as IndexedSlices
from .framework.indexed_slices import IndexedSlicesValue as IndexedSlicesValue
from .framework.locations import TailraceWarning as TailraceWarning
from .framework.operation import Operation as Operation
from .framework.operation import Tensor as Tensor
from .framework.scopes import *
from .framework.shapes import Dimension as Dimension
from .framework.shapes import TensorShape as TensorShape
from .framework.sparse_tensor import *
from .ops.assertions import *
from .ops.assignment import *
from .ops.casting import *
from .ops.control import *
from .ops.creation import *
from .ops.differentiation import *
from .ops.elementwise import *
from .ops.indexing import *
from .ops.joining import *
from .ops.modes import *
from .ops.products import *
from .ops.random import *
from .ops.reductions import *
from .ops.renamed import *
from .ops.shaping import *
from .ops.slicing import *
from .ops.sorting import *
from .ops.variable_scopes import *
from .ops.variables import *
from .paths import install_paths
from .runtime.config import *
from .runtime.session import InteractiveSession as InteractiveSession
from .runtime.session import Session as Session

if TYPE_CHECKING:
    from . import app as app
    from . import compat as compat
    from . import config as config
    from . import contrib as contrib
    from . import data as data
    from . import debugging as debugging
    from . import distributions as distributions
    from . import dtypes as dtypes
    from . import examples as examples
    from . import flags as flags
    from . import gfile as gfile
    from . import graph_util as graph_util
    from . import image as image
    from . import initializers as initializers
    from . import io as io
    from . import keras as keras
    from . import layers as layers
    from . import linalg as linalg
    from . import logging as logging
    from . import lookup as lookup
    from . import losses as losses
    from . import math as math
    from . import metrics as metrics
    from . import python_io as python_io
    from . import queue as queue
    from . import random as random
    from . import saved_model as saved_model
    from . import sparse as sparse
    from . import strings as strings
    from . import summary as summary
    from . import test as test
    from . import version as version
    from .framework.serialization import *
    from .image.geometry import random_crop as random_crop
    from .importing.graphs import import_graph_def as import_graph_def
    from .io.decoding import *
    from .io.files import *
    from .io.parsing import *
    from .io.queues import *
    from .io.readers import *
    from .logging import get_logger as get_logger
    from .lookup.tables import initialize_all_tables as initialize_all_tables
    from .lookup.tables import tables_initializer as tables_initializer
    from .nn.pixels import *
    from .ops.branching import *
    from .ops.clipping import *
    from .ops.confusion import *
    from .ops.custom_gradients import *
    from .ops.diagonals import *
    from .ops.host_calls import *
    from .ops.initialization import *
    from .ops.looping import *
    from .ops.printing import *
    from .ops.rearranging import *
    from .ops.segments import *
    from .ops.sequences import *
    from .ops.sharing import *
    from .ops.solving import *
    from .ops.special import *
    from .ops.tensor_arrays import *
    from .runtime.tracing import *
    from .sparse.arithmetic import *
    from .sparse.arrangement import *
    from .sparse.conversion import *
    from .sparse.distance import *
    from .strings.editing import *
    from .strings.joining import *
    from .strings.patterns import *
    from .summary import Event as Event
    from .summary import HistogramProto as HistogramProto
    from .summary import SessionLog as SessionLog
    from .summary import Summary as Summary
    from .summary import SummaryMetadata as SummaryMetadata
    from .summary.before_1_0 import *

__version__ = VERSION = "1.15.5"
"""The release whose API this is, since programs compare it. tailrace's own is in `tailrace`."""

newaxis = None

install_paths()
refuse_missing_names(
    __name__,
    {
        ".framework.serialization": "AttrValue GraphDef MetaGraphDef NodeDef",
        ".image.geometry": "random_crop",
        ".importing.graphs": "import_graph_def",
        ".io.decoding": "decode_base64 decode_csv decode_raw encode_base64 string_to_number",
        ".io.files": "matching_files read_file write_file",
        ".io.parsing": "FixedLenFeature FixedLenSequenceFeature VarLenFeature parse_example "
        "parse_single_example parse_single_sequence_example",
        ".io.queues": "FIFOQueue PaddingFIFOQueue QueueBase RandomShuffleQueue",
        ".io.readers": "FixedLengthRecordReader IdentityReader ReaderBase TFRecordReader "
        "TextLineReader WholeFileReader",
        ".logging": "get_logger",
        ".lookup.tables": "initialize_all_tables tables_initializer",
        ".nn.pixels": "depth_to_space extract_image_patches space_to_depth",
        ".ops.clipping": "clip_by_average_norm clip_by_global_norm clip_by_norm global_norm",
        ".ops.confusion": "confusion_matrix",
        ".ops.custom_gradients": "custom_gradient",
        ".ops.diagonals": "cross diag diag_part matrix_band_part matrix_diag matrix_diag_part "
        "matrix_set_diag matrix_transpose trace",
        ".ops.initialization": "constant_initializer glorot_normal_initializer "
        "glorot_uniform_initializer ones_initializer orthogonal_initializer "
        "random_normal_initializer random_uniform_initializer truncated_normal_initializer "
        "uniform_unit_scaling_initializer variance_scaling_initializer zeros_initializer",
        ".ops.sharing": "get_local_variable get_variable make_template",
        ".ops.solving": "cholesky cholesky_solve matrix_determinant matrix_inverse matrix_solve "
        "matrix_solve_ls matrix_triangular_solve qr self_adjoint_eig self_adjoint_eigvals svd",
        ".ops.branching": "case cond switch_case",
        ".ops.host_calls": "numpy_function py_func",
        ".ops.printing": "Print print",
        ".ops.looping": "foldl foldr map_fn scan while_loop",
        ".ops.rearranging": "bincount dynamic_partition dynamic_stitch histogram_fixed_width "
        "invert_permutation repeat roll setdiff1d tensor_scatter_add tensor_scatter_nd_add "
        "tensor_scatter_nd_sub tensor_scatter_nd_update tensor_scatter_sub tensor_scatter_update",
        ".ops.segments": "segment_max segment_mean segment_min segment_prod segment_sum "
        "sparse_segment_mean sparse_segment_sqrt_n sparse_segment_sum unsorted_segment_max "
        "unsorted_segment_mean unsorted_segment_min unsorted_segment_prod unsorted_segment_sqrt_n "
        "unsorted_segment_sum",
        ".ops.special": "digamma erf erfc lgamma",
        ".ops.sequences": "reverse_sequence sequence_mask",
        ".ops.tensor_arrays": "TensorArray",
        ".runtime.tracing": "RunMetadata RunOptions",
        ".sparse.arithmetic": "sparse_add sparse_matmul sparse_reduce_sum "
        "sparse_tensor_dense_matmul",
        ".sparse.arrangement": "sparse_concat sparse_fill_empty_rows sparse_reorder sparse_reshape "
        "sparse_retain sparse_transpose",
        ".sparse.conversion": "sparse_placeholder sparse_tensor_to_dense sparse_to_dense "
        "sparse_to_indicator",
        ".sparse.distance": "edit_distance",
        ".strings.editing": "as_string string_strip substr",
        ".strings.patterns": "regex_replace",
        ".strings.joining": "reduce_join string_join string_split",
        ".summary": "Event HistogramProto SessionLog Summary SummaryMetadata",
        ".summary.before_1_0": "histogram_summary image_summary merge_all_summaries "
        "merge_summary scalar_summary",
    },
)
