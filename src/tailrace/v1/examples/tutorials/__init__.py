"""Helpers that the tutorials import."""
