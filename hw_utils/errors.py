"""The errors that users are meant to read."""


class CourseError(Exception):
    """A problem that the user can fix. Commands and notebooks show it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class Diverged(CourseError):
    """A run's numbers stopped being finite."""


class CheckFailed(CourseError, AssertionError):
    """An answer is wrong or missing. `mistake` is a stable id, or None if it is not a known one."""

    def __init__(self, message: str, mistake: str | None = None) -> None:
        super().__init__(message)
        self.mistake = mistake
