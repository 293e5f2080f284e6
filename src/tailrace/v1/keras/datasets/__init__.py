"""`tf.keras.datasets`. Nothing is downloaded, so there is only what ships with tailrace."""

from ...framework import refuse_missing_names
from . import mnist as mnist

refuse_missing_names(__name__)
