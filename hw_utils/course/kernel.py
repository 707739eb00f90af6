"""Remembers the cells that this IPython kernel has run, so that unsaved answers count too."""

import sys
from typing import Any

cells: list[str] = []


def _remember(source: str) -> None:
    if cells[-1:] != [source]:
        cells.append(source)


def _before_cell(info: Any) -> None:
    _remember(info.raw_cell)


def _after_cell(result: Any) -> None:
    if result is not None:
        _remember(result.info.raw_cell)


def watch() -> None:
    """Start recording, if there is a kernel. IPython's own history is off under nbval."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        cells.extend(filter(None, shell.history_manager.input_hist_raw))
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", _after_cell)  # for the cell that is running now
