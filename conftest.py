"""Keeps the logs that notebooks write under test out of the project."""

import os
import tempfile

import hw_utils  # noqa: F401 - sets TensorFlow up before any test imports it


def pytest_configure(config):
    logs = tempfile.TemporaryDirectory()
    os.environ["CS294_DATA"] = logs.name
    config.add_cleanup(logs.cleanup)
