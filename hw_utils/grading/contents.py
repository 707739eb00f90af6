"""Reads one submission: its code, its written answers, and what became of each file."""

import base64
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hw_utils.course.files import parse_notebook, require_small
from hw_utils.course.questions import Written, written_answers
from hw_utils.course.script import Script
from hw_utils.errors import CourseError
from hw_utils.grading.archives import File, unzipped
from hw_utils.grading.intake import Submission, is_work

PHOTOS = (".png", ".jpg", ".jpeg", ".heic", ".pdf")
NOTHING_READ = "No notebook could be read."
MAX_NOTEBOOKS, MAX_READ_BYTES = 200, 500_000_000
_STANDS_IN = re.compile(r'reference stands in: ([\w, ]+)\.|"stand_ins": *\[([^\]]*)\]')


@dataclass
class Contents:
    """`troubles` are what the instructor should look at. `stand_ins` are by file."""

    scripts: list[Script] = field(default_factory=list)
    written: dict[str, Written] = field(default_factory=dict)
    photos: dict[str, bytes] = field(default_factory=dict)
    stand_ins: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    troubles: list[str] = field(default_factory=list)


def decode_picture(text: str) -> tuple[str, bytes] | None:
    """A file ending and the bytes, if it really is a picture."""
    with suppress(ValueError):
        content = base64.b64decode(text)
        for suffix, magic in ((".png", b"\x89PNG"), (".jpg", b"\xff\xd8")):
            if content.startswith(magic):
                return suffix, content
    return None


def digest_of(submission: Submission) -> str:
    """Changes when the submission does."""
    total = hashlib.sha256(f"{submission.attempt} {submission.late}".encode())
    for file, _ in submission.files:
        total.update(f"{file.name} {file.size}".encode())
        if is_work(file) and not file.refused and file.size <= MAX_READ_BYTES:
            with suppress(CourseError):
                total.update(file.read())
    return total.hexdigest()


def _note_stand_ins(contents: Contents, file: File, text: str) -> None:
    names = re.findall(r"\w+", " ".join(a or b for a, b in _STANDS_IN.findall(text)))
    if names:
        contents.stand_ins[file.name] = list(dict.fromkeys(names))


def _add_notebook(contents: Contents, file: File, order: int) -> None:
    require_small(file.name, file.size)
    if len(contents.scripts) == MAX_NOTEBOOKS:
        raise CourseError(f"{file.name} is past the limit of {MAX_NOTEBOOKS} notebooks.")
    notebook = parse_notebook(file.name, file.read())
    script = Script.of(file.name, notebook)
    script.rank = 2 * order + ("work" in file.parts)  # as for every command, work/ comes first
    contents.scripts.append(script)
    cells: list[Any] = notebook["cells"]
    try:
        for name, answer in written_answers(cells).items():
            known = contents.written.setdefault(name, Written())
            known.paragraphs += [p for p in answer.paragraphs if p not in known.paragraphs]
            known.pictures += [p for p in answer.pictures if p not in known.pictures]
        printed = ("".join(o.get("text", "")) for cell in cells for o in cell.get("outputs", []))
        _note_stand_ins(contents, file, "\n".join(printed))
    except (TypeError, AttributeError):
        contents.troubles.append(f"{file.name} has damaged outputs, so its prose was not gathered.")


def _use(contents: Contents, file: File, order: int) -> str:
    if file.suffix == ".ipynb":
        _add_notebook(contents, file, order)
        return "read"
    if file.suffix in PHOTOS:
        contents.photos[file.name] = file.read()
        return "gathered for marking by hand"
    _note_stand_ins(contents, file, file.read().decode(errors="replace"))
    return "a run's log"


def read_contents(submission: Submission) -> Contents:
    contents = Contents(files=dict.fromkeys(submission.superseded, "replaced by a later attempt"))
    room = MAX_READ_BYTES
    orders = {file.parts[0]: order for file, order in submission.files}
    for file in unzipped((file for file, _ in submission.files), is_work):
        is_photo = file.suffix in PHOTOS and "data" not in file.parts
        try:
            if not is_work(file):
                fate = "not the student's work"
            elif file.refused:
                raise CourseError(f"{file.name} was refused: {file.refused}.")
            elif not (is_photo or file.suffix == ".ipynb" or file.parts[-1] == "params.json"):
                fate = "a run's log" if file.parts[-1] == "log.txt" else "not used"
            elif file.size > room:
                raise CourseError(
                    f"{file.name} is past the {MAX_READ_BYTES // 10**6} MB that are read."
                )
            else:
                room -= file.size
                fate = _use(contents, file, orders[file.parts[0]])
        except CourseError as error:
            contents.troubles.append(str(error))
            fate = str(error).removeprefix(f"{file.name} ")
        contents.files[file.name] = fate
    if not contents.scripts:
        contents.troubles.append(NOTHING_READ)
    return contents
