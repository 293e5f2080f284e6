"""The MNIST tutorials' loader."""

from tailrace.v1.examples.tutorials.mnist import input_data

__all__ = ["input_data"]
