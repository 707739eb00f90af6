"""Curves, animations and progress."""
