"""`tf.contrib.lookup`."""

from ..framework import refuse_missing_names
from ..lookup.sources import *  # noqa: F403
from ..lookup.tables import HashTable as HashTable
from ..lookup.vocabularies import *  # noqa: F403

refuse_missing_names(__name__)
