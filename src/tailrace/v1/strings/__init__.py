"""`tf.strings`."""

from ..framework import refuse_missing_names
from ..io import decoding as _decoding
from . import editing as _editing
from . import joining as _joining
from .editing import as_string as as_string
from .editing import length as length
from .editing import lower as lower
from .editing import substr as substr
from .editing import upper as upper
from .joining import reduce_join as reduce_join
from .joining import split as split
from .patterns import regex_full_match as regex_full_match
from .patterns import regex_replace as regex_replace

join, strip, to_number = _joining.string_join, _editing.string_strip, _decoding.string_to_number

refuse_missing_names(__name__)
