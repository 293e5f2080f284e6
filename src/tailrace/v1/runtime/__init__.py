"""Runs a graph: sessions, and the lowering of fetches and feeds to the engine's Programs."""
