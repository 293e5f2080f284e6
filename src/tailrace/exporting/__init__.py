"""Writes ONNX from the engine's Programs, and so from any graph or classifier."""
