"""`tf.lookup`."""

from ..framework import refuse_missing_names
from .sources import KeyValueTensorInitializer as KeyValueTensorInitializer
from .sources import TextFileIndex as TextFileIndex
from .sources import TextFileInitializer as TextFileInitializer
from .tables import StaticHashTable as StaticHashTable
from .tables import StaticVocabularyTable as StaticVocabularyTable

refuse_missing_names(__name__)
