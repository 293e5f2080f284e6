"""The usual tags of a SavedModel's graphs."""

GPU, SERVING, TPU, TRAINING = "gpu", "serve", "tpu", "train"
