"""TensorFlow's files: checkpoints and event logs. Nothing here knows of graphs or sessions."""
