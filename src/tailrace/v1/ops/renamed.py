"""Names that TensorFlow 1.0 dropped, where the meaning is certain."""

from .elementwise import multiply as mul
from .elementwise import negative as neg
from .elementwise import subtract as sub
from .indexing import where as select
from .joining import stack as pack
from .joining import unstack as unpack

__all__ = ["mul", "neg", "pack", "select", "sub", "unpack"]
