"""Data to learn from, as NumPy arrays. Nothing here knows of graphs."""
