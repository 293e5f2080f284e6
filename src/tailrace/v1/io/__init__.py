"""`tf.io`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from ..train.graph_files import write_graph as write_graph
    from . import gfile as gfile
    from .decoding import *
    from .files import *

refuse_missing_names(
    __name__,
    {
        "..train.graph_files": "write_graph",
        ".decoding": "decode_base64 decode_csv decode_raw encode_base64",
        ".files": "matching_files read_file write_file",
    },
)
