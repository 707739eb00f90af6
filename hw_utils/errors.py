"""The errors that users are meant to read."""

import os


def as_typed(text: str) -> str:
    """Under `uv run`, the command is not on the user's PATH, so advice must say `uv run` too."""
    return text.replace("`cs294 ", "`uv run cs294 ") if "UV" in os.environ else text


class CourseError(Exception):
    """A problem that the user can fix. Commands and notebooks show it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return as_typed(str(self)).splitlines()


class Diverged(CourseError):
    """A run's numbers stopped being finite."""


class CheckFailed(CourseError, AssertionError):
    """An answer is wrong or missing. `mistake` is a stable id, or None if it is not a known one."""

    def __init__(self, message: str, mistake: str | None = None) -> None:
        super().__init__(message)
        self.mistake = mistake
