"""`tf.contrib.tensorboard`."""

from . import plugins as plugins
