"""`tf.queue`."""

from .framework import refuse_missing_names
from .io.queues import FIFOQueue as FIFOQueue
from .io.queues import PaddingFIFOQueue as PaddingFIFOQueue
from .io.queues import QueueBase as QueueBase
from .io.queues import RandomShuffleQueue as RandomShuffleQueue

refuse_missing_names(__name__)
