"""Runs an old script or notebook: the `tensorflow` import, Python 2, and dropped names."""
