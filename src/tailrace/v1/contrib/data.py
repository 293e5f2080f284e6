"""`tf.contrib.data`, where `tf.data` began."""

from typing import Any

from ..data import Dataset as Dataset
from ..data import FixedLengthRecordDataset as FixedLengthRecordDataset
from ..data import Iterator as Iterator
from ..data import TextLineDataset as TextLineDataset
from ..data import TFRecordDataset as TFRecordDataset
from ..data.experimental import AUTOTUNE as AUTOTUNE
from ..data.experimental import CsvDataset as CsvDataset
from ..data.experimental import Transformation
from ..data.experimental import map_and_batch as map_and_batch
from ..data.experimental import parallel_interleave as parallel_interleave
from ..data.experimental import shuffle_and_repeat as shuffle_and_repeat
from ..data.experimental import unbatch as unbatch
from ..framework import refuse_missing_names


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


refuse_missing_names(__name__)
