"""What counts, and for how many points: `assignment.toml`."""

import difflib
import tomllib
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from hw_utils.course.lessons import NOTEBOOKS, exercises, lessons
from hw_utils.course.questions import questions
from hw_utils.errors import CourseError
from hw_utils.tables import read_text

FILE = "assignment.toml"


@dataclass(frozen=True)
class Assignment:
    """`points` is by exercise and by question, in the order of the course."""

    title: str
    points: dict[str, float]
    due: datetime | None = None

    @property
    def exercises(self) -> list[str]:
        return [name for name in self.points if name in exercises()]

    @property
    def questions(self) -> list[str]:
        return [name for name in self.points if name in questions()]

    @property
    def notebooks(self) -> list[str]:
        """The lessons that hold anything assigned, in order."""
        coded = {exercises()[name].name for name in self.exercises}
        return sorted(coded | {questions()[name].lesson for name in self.questions})

    def toml(self) -> str:
        title = "".join(
            c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in self.title
        )
        due = [f"due = {self.due.isoformat()}"] if self.due else []
        points = [f"{name} = {worth:g}" for name, worth in self.points.items()]
        return "\n".join([f'title = "{title}"', *due, "", "[points]", *points, ""])


def _groups() -> dict[str, list[str]]:
    """What each key of `[points]` stands for. Notebooks come first, so that single items win."""
    groups = {}
    for lesson in lessons():
        asked = [name for name, question in questions().items() if question.lesson == lesson.name]
        groups[lesson.name] = [*lesson.stubs, *asked]
    return groups | {name: [name] for names in groups.values() for name in names}


def _points(path: Path, table: Any) -> dict[str, float]:
    groups = _groups()
    if not isinstance(table, dict):
        raise CourseError(f"{path}: `points` must be a section, written [points].")
    spellings = {name.casefold(): name for name in groups}
    spellings |= {
        f"{int(lesson.name[:2]):0{n}}": lesson.name for lesson in lessons() for n in (1, 2)
    }
    given = {}
    for key, worth in table.items():
        if key.strip().casefold() not in spellings:
            near = difflib.get_close_matches(key, groups, 1)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise CourseError(
                f"{path}: {key!r} is not a notebook, an exercise or a question.{hint}"
            )
        if isinstance(worth, bool) or not isinstance(worth, int | float) or not 0 <= worth <= 1e4:
            raise CourseError(f"{path}: {key} needs a number from 0 to 10,000, not {worth!r}.")
        given[spellings[key.strip().casefold()]] = float(worth)
    points = {item: given[key] for key, items in groups.items() if key in given for item in items}
    if not any(points.values()):
        raise CourseError(f"{path}: nothing under [points] is worth any.")
    return {name: points[name] for name in groups if points.get(name)}


def read_assignment(path: Path | None = None) -> Assignment:
    """The named file, or the one here or in the hand-out. Without any, all counts for a point."""
    path = path or next((f / FILE for f in (Path(), NOTEBOOKS.parent) if (f / FILE).exists()), None)
    try:
        found = {k.casefold(): v for k, v in tomllib.loads(read_text(path)).items()} if path else {}
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{path} is not valid TOML: {error}.") from None
    for key in found.keys() - {"title", "due", "points"}:
        raise CourseError(f"{path}: {key!r} is not `title`, `due`, or under [points].")
    due: Any = found.get("due")
    if type(due) is date:
        due = datetime.combine(due, time(23, 59, 59))
    if not isinstance(due, datetime | None):
        raise CourseError(f"{path}: write `due` without quotes, as in 2027-02-01 23:59:00.")
    everything = {lesson.name: 1 for lesson in lessons()}
    points = _points(path or Path(FILE), found.get("points", everything))
    return Assignment(str(found.get("title", "Policy gradients")), points, due)
