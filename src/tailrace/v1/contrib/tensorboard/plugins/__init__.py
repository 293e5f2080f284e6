"""`tf.contrib.tensorboard.plugins`."""

from . import projector as projector
