"""Sorts an export's files into students and attempts. Every file ends up somewhere."""

import os
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from hw_utils.course.lessons import lessons
from hw_utils.course.update import BACKUPS
from hw_utils.errors import CourseError
from hw_utils.grading.archives import File, list_export
from hw_utils.grading.layouts import GRADESCOPE_INDEX, Owner, lms_owners

_NOT_WORK = {"__macosx", "solutions", "hw_utils", "site-packages", BACKUPS}
_PROJECT_FOLDERS = {"work", "notebooks"}


def is_work(file: File) -> bool:
    """False for checkpoints and other hidden files, and for copies of the course's own."""
    return not any(part.startswith(".") or part.casefold() in _NOT_WORK for part in file.parts)


@dataclass(frozen=True)
class Submission:
    """A student's latest attempt. `files` has each with its rank: a later one's is higher."""

    owner: Owner
    files: list[tuple[File, int]]
    superseded: list[str] = field(default_factory=list)
    attempt: str = "the only attempt"
    late: bool = False


@dataclass(frozen=True)
class Export:
    submissions: list[Submission]
    unowned: dict[str, str]  # what became of the files that are nobody's


def _is_one_students(files: list[File]) -> bool:
    """Whether the top-level names are mostly those of a project's parts, and not of students."""
    stems = tuple(lesson.name for lesson in lessons())
    entries = _entries([f for f in files if f.suffix in (".ipynb", ".zip") and is_work(f)])
    parts = [e for e in entries if e.casefold() in _PROJECT_FOLDERS or e.startswith(stems)]
    return 2 * len(parts) > len(entries)


def _entries(files: list[File]) -> set[str]:
    return {file.parts[0] for file in files}


def _loose(files: list[File]) -> dict[str, File]:
    return {file.parts[0]: file for file in files if len(file.parts) == 1}


def _unwrapped(files: list[File], is_zip: bool) -> list[File]:
    """Without the one folder that zipping, or unzipping, puts around everything."""
    if len(_entries(files)) != 1 or _loose(files) or lms_owners(files[0].parts[0], {}):
        return files
    inside = [replace(file, parts=file.parts[1:]) for file in files]
    entries, loose = _entries(inside), _loose(inside)
    from_lms = any(lms_owners(entry, loose) for entry in entries)
    is_class = is_zip and len(entries) > 1 and not _is_one_students(inside)
    return inside if from_lms or is_class else files


def _named_after(entry: str, is_file: bool) -> list[Owner]:
    stem, suffix = os.path.splitext(entry)
    if is_file and suffix.lower() not in (".ipynb", ".zip"):
        return []
    name = stem if is_file else entry
    return [Owner(name, name)]


def _latest(claims: list[tuple[Owner, File]], due: datetime | None) -> Submission:
    def moment(owner: Owner) -> float:
        return owner.when.timestamp() if owner.when else 0

    last = max((owner for owner, _ in claims), key=lambda o: (moment(o), o.order))
    counted = [(file, owner.order) for owner, file in claims if moment(owner) == moment(last)]
    superseded = [file.name for owner, file in claims if moment(owner) != moment(last)]
    if last.order:  # Canvas adds -1 to a file that is sent again
        sent = {
            re.sub(rf".*?_{order}_|-\d+(?=\.\w+$)", "", f.name): (f, order)
            for f, order in sorted(counted, key=lambda c: c[1])
        }
        superseded = [file.name for file, order in counted if (file, order) not in sent.values()]
        counted = list(sent.values())
        attempt = "the files sent last" if superseded else "the only attempt"
    else:
        count = len({moment(owner) for owner, _ in claims})
        attempt = f"the last of {count} attempts" if count > 1 else "the only attempt"
    attempt += f", of {last.when:%Y-%m-%d %H:%M}" if last.when else ""
    late = last.late or bool(due and last.when and moment(last) > due.timestamp())
    return Submission(last, counted, superseded, attempt, late)


def read_export(source: Path, due: datetime | None = None) -> Export:
    everything = list_export(source)
    # What is refused inside a student's folder is reported with that student.
    astray = [f for f in everything if "leaves" in f.refused]
    hidden = [f for f in everything if not is_work(replace(f, parts=f.parts[:1]))]
    unowned = {f.name: "not anyone's work" for f in hidden} | {
        f.name: f"refused: {f.refused}" for f in astray
    }
    files = _unwrapped([f for f in everything if f.name not in unowned], not source.is_dir())
    loose = _loose(files)
    owners = {entry: lms_owners(entry, loose) for entry in _entries(files)}
    if not any(owners.values()) and _is_one_students(files):
        name = source.resolve().stem
        owners = {entry: [Owner(name, name)] for entry in owners}

    claims: dict[str, list[tuple[Owner, File]]] = {}
    for file in files:
        entry = file.parts[0]
        found = owners[entry] or _named_after(entry, entry in loose)
        if not found or not is_work(replace(file, parts=file.parts[:1])):
            is_index = entry in (GRADESCOPE_INDEX, "index.html") or bool(found)
            unowned[file.name] = "not anyone's work" if is_index else "no student's name is on it"
            continue
        for owner in found:
            claims.setdefault(owner.key, []).append((owner, file))
    if not claims:
        raise CourseError(f"{source} holds no submissions.")
    return Export([_latest(claimed, due) for claimed in claims.values()], unowned)
