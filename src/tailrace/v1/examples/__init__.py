"""What TensorFlow shipped for its tutorials."""
