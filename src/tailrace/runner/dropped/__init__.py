"""Gives libraries back the names and arguments that they had in TensorFlow 1's day."""

from tailrace.runner.dropped import drawing, learning, numerics, standard

AMENDMENTS = standard.AMENDMENTS | numerics.AMENDMENTS | drawing.AMENDMENTS | learning.AMENDMENTS
