"""Tailrace runs TensorFlow 1 graph programs unmodified, on native code."""

__version__ = "0.1.0"
