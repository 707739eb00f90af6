"""Merges the checks' verdicts with `marks.csv`, where the instructor marks prose and overrides."""

import difflib
import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hw_utils.course.assignment import Assignment
from hw_utils.errors import CourseError
from hw_utils.grading.records import Record, spellings
from hw_utils.tables import as_text, plain, read_table

MARKS = "marks.csv"
HEADER = ("student", "item", "points", "reason")
ADJUSTMENT = "adjustment"  # added to the total, as for lateness


@dataclass(frozen=True)
class Mark:
    points: float
    reason: str = ""


Marks = dict[str, Mark]  # by item


def _spelling(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Finder:
    """Finds a student by the gradebook's label, by name, or by id."""

    def __init__(self, students: Mapping[str, Record]) -> None:
        self._labels = {_spelling(label): {label} for label in students}
        self._others: dict[str, set[str]] = {}
        for label, record in students.items():
            for name in (record.name, record.id, f"{record.name} ({record.id})"):
                for spelling in spellings(name):
                    self._others.setdefault(spelling, set()).add(label)

    def __call__(self, name: str) -> str:
        alike = (self._others.get(spelling, set()) for spelling in spellings(name))
        found = sorted(self._labels.get(_spelling(name)) or set[str]().union(*alike))
        if len(found) == 1:
            return found[0]
        near = found or difflib.get_close_matches(_spelling(name), self._labels, 2)
        which = f" Is it {' or '.join(near)}?" if near else ""
        raise CourseError(f"{name!r} matches {len(found)} students in the gradebook.{which}")


def _mark(item: str, points: str, reason: str, assignment: Assignment) -> Mark:
    try:
        value = float(points.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    top = assignment.points.get(item, sum(assignment.points.values()))
    low = -top if item == ADJUSTMENT else 0
    if not low <= value <= top:
        raise CourseError(f"{item} needs points from {low:g} to {top:g}, not {points!r}.")
    if not reason and item not in assignment.questions:
        raise CourseError(f"changing {item} needs a reason.")
    return Mark(value, reason)


def read_marks(
    path: Path, students: Mapping[str, Record], assignment: Assignment
) -> dict[str, Marks]:
    """By student. A row without points is not marked yet."""
    found: dict[str, Marks] = {label: {} for label in students}
    if not path.exists():
        return found
    table, find = read_table(path, HEADER), Finder(students)
    columns = [table.find(heading) for heading in HEADER]
    if None in columns[:3]:
        raise CourseError(f"{path} needs the columns {', '.join(HEADER)}.")
    items = {plain(item): item for item in [*assignment.points, ADJUSTMENT]}
    for line, row in table.rows.items():
        name, item, points, reason = ("" if i is None else as_text(row[i]) for i in columns)
        if not points:
            continue
        try:
            if plain(item) not in items:
                raise CourseError(f"{item!r} is not in the assignment, nor is it {ADJUSTMENT!r}.")
            item = items[plain(item)]
            mark = _mark(item, points, reason, assignment)
            if found[find(name)].setdefault(item, mark).points != mark.points:
                raise CourseError(f"{name} already has another mark for {item}.")
        except CourseError as error:
            raise CourseError(f"{path}, line {line}: {error}") from None
    return found


def merged(record: Record, by_hand: Marks, assignment: Assignment) -> Marks:
    """What is not marked yet is left out."""
    checked = {
        name: Mark(assignment.points[name] * (record.verdicts[name]["status"] == "passed"))
        for name in assignment.exercises
        if name in record.verdicts
    }
    return checked | by_hand


def total(marks: Marks) -> float:
    return max(0.0, round(sum(mark.points for mark in marks.values()), 6))
