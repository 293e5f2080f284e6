"""`tf.io`."""

from typing import TYPE_CHECKING

from ..framework import refuse_missing_names

if TYPE_CHECKING:
    from ..train.graph_files import write_graph as write_graph
    from . import gfile as gfile

refuse_missing_names(__name__, {"..train.graph_files": "write_graph"})
