"""Collecting experience, running seeds, logs and reference runs."""
