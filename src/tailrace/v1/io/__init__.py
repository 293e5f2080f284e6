"""`tf.io`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from ..image.coding import *
    from ..train.graph_files import write_graph as write_graph
    from ..train.producers import match_filenames_once as match_filenames_once
    from . import gfile as gfile
    from .decoding import *
    from .files import *
    from .parsing import *
    from .records import *

refuse_missing_names(
    __name__,
    {
        "..image.coding": "decode_bmp decode_gif decode_image decode_jpeg decode_png encode_jpeg "
        "extract_jpeg_shape is_jpeg",
        "..train.graph_files": "write_graph",
        "..train.producers": "match_filenames_once",
        ".decoding": "decode_base64 decode_csv decode_raw encode_base64",
        ".files": "matching_files read_file write_file",
        ".parsing": "FixedLenFeature FixedLenSequenceFeature VarLenFeature parse_example "
        "parse_single_example parse_single_sequence_example",
        ".records": "TFRecordCompressionType TFRecordOptions TFRecordWriter tf_record_iterator",
    },
)
