"""Turns the nodes of a saved graph, TensorFlow's or tailrace's, back into Operations."""
