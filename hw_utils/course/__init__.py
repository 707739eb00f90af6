"""Notebooks as data: exercises, loading answers, making student copies."""
