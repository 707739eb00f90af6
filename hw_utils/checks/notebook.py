"""`check` and `hint`, as a notebook calls them."""

import re
import secrets
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tensorflow as tf

from hw_utils.checks.common import LEFTOVER
from hw_utils.checks.exercise import Exercise
from hw_utils.checks.judge import judge
from hw_utils.checks.lessons import catalog
from hw_utils.checks.observe import observe
from hw_utils.course import kernel
from hw_utils.course.answers import Answers
from hw_utils.course.program import LeftoverVariable
from hw_utils.errors import CheckFailed, CourseError

_EXERCISES = catalog()  # now, so that the first check is as quick as the rest
_hints_shown: Counter[str] = Counter()


def _exercise(answer: Any) -> Exercise:
    name = getattr(answer, "__name__", None)
    if name not in _EXERCISES:
        raise CourseError(
            f"There is no exercise named {name!r}. Keep the name that the notebook gave it."
            if name
            else "Pass the function or class itself, without calling it: `check(normalize)`."
        )
    return _EXERCISES[name]


def _as_graded(name: str) -> dict[str, Any]:
    """What the answer builds on, as the loader will give it to it. Raises if it will not load."""
    running = Answers.running()
    if running.own(name) is None:
        return {}
    try:
        found = running.isolated(name).run()
    except LeftoverVariable as error:
        raise CheckFailed(str(error), LEFTOVER.id) from None
    except Exception:  # such as a hand-out's blank: then it runs on what the kernel holds
        return {}
    return {other: value for other, value in found.items() if other in _EXERCISES and other != name}


@contextmanager
def _standing_in(name: str) -> Iterator[None]:
    """Put the references in the place of earlier exercises, so that a mistake costs once."""
    if not kernel.cells:
        yield
        return
    namespace = sys.modules["IPython"].get_ipython().user_ns
    references = {key: value for key, value in _as_graded(name).items() if key in namespace}
    own = {key: namespace[key] for key in references}
    namespace.update(references)
    try:
        yield
    finally:
        namespace.update(own)


def _unsaved_note(name: str) -> str:
    """The kernel remembers deleted cells, and the saved notebook, which is graded, does not."""
    with suppress(CourseError):
        live, saved = Answers.running().own(name), Answers.read(Path()).own(name)
        lost = sorted({*saved.unbound} - {*live.unbound}) if live and saved else []
        # An older draft may lack other names. Only those that the answer still uses matter.
        code = "\n".join(piece.code for piece in live.pieces) if live else ""
        lost = [other for other in lost if re.search(rf"\b{other}\b", code)]
        if lost:
            return (
                f"\nBut the saved notebook does not define {', '.join(f'`{n}`' for n in lost)}, "
                "which it uses. Save it, and if that cell was deleted, put it back."
            )
    return ""


def check(answer: Any) -> None:
    """Check the exercise that this function or class is named after."""
    __tracebackhide__ = True
    exercise, seed = _exercise(answer), secrets.randbits(32)
    if not tf.executing_eagerly():
        raise CourseError(
            "Eager mode is off. Remove the call that disabled it, and restart the kernel."
        )
    with _standing_in(exercise.name):
        verdict = judge(exercise, observe(exercise.trial(seed), answer), seed)
    if verdict.status != "passed":
        raise CheckFailed(verdict.message, verdict.mistake)
    print(verdict.message + (_unsaved_note(exercise.name) if kernel.cells else ""))


def hint(answer: Any) -> None:
    """Show the next hint for the exercise that this function or class is named after."""
    exercise = _exercise(answer)
    _hints_shown[exercise.name] += 1
    for number, text in enumerate(exercise.hints[: _hints_shown[exercise.name]], 1):
        print(f"Hint {number} of {len(exercise.hints)}: {text}")
