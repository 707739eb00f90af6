"""Marks one student's exercises, and makes sure that the answer key would earn full marks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from hw_utils.checks.judge import Verdict
from hw_utils.checks.observer import Observer
from hw_utils.checks.saved import check_answer
from hw_utils.course.answers import Answers
from hw_utils.course.lessons import PACKAGE, SOLUTIONS, lessons, require_solutions
from hw_utils.course.program import Definition, digest
from hw_utils.errors import CourseError
from hw_utils.grading.sandbox import Sandbox


def mark(
    answers: Answers,
    names: Sequence[str],
    sandbox: Sandbox,
    seed: int,
    stopping: Callable[[], bool] = bool,
) -> list[Verdict]:
    """In the course's order: the sandbox sees a reference only once its exercise is marked."""
    verdicts = []
    with Observer(sandbox) as observer:
        for name in names:
            if stopping():
                raise KeyboardInterrupt
            verdicts.append(check_answer(answers, name, observer, seed, compiling=False))
    return verdicts


@cache
def key_digest() -> str:
    """Changes when a solution's code or a check does."""
    code = [statement.source[1] for lesson in lessons() for statement in lesson.script.statements]
    checks = [path.read_text("utf-8") for path in sorted((PACKAGE / "checks").rglob("*.py"))]
    return digest("".join(code + checks))


def require_sound_key(names: Sequence[str], sandbox: Sandbox, seed: int) -> None:
    require_solutions("grade")
    for verdict in mark(Answers.read(SOLUTIONS), names, sandbox, seed):
        if verdict.status != "passed":
            raise CourseError(
                "Nobody was graded, because the solutions would not earn full marks. Mend the "
                f"solution or its check.\n{verdict.message}"
            )


def own_definitions(answers: Answers, names: Sequence[str]) -> list[Definition]:
    found = []
    for name in names:
        with suppress(CourseError):  # its verdict says why
            found.append(answers.own(name))
    return [definition for definition in found if definition]


def as_python(answers: Answers, names: Sequence[str]) -> str:
    """The answers with their helpers and comments, for a similarity tool."""
    pieces = (piece.code for d in own_definitions(answers, names) for piece in d.pieces)
    return "\n\n\n".join(dict.fromkeys(pieces)) + "\n"
