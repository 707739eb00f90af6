"""Builds Gradescope's autograder zip, and is what its `run_autograder` calls."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hw_utils.course.answers import Answers
from hw_utils.course.assignment import FILE, Assignment, read_assignment
from hw_utils.course.files import notebooks_in
from hw_utils.course.handout import copy_project
from hw_utils.course.lessons import SOLUTIONS
from hw_utils.course.program import digest
from hw_utils.errors import CourseError
from hw_utils.grading.archives import list_export
from hw_utils.grading.contents import read_contents
from hw_utils.grading.intake import Submission
from hw_utils.grading.layouts import Owner
from hw_utils.grading.marking import key_digest, mark, require_sound_key
from hw_utils.grading.sandbox import Sandbox

_SCRIPTS = ("setup.sh", "run_autograder")


def build(output: Path, assignment: Assignment) -> None:
    if output.suffix != ".zip":
        raise CourseError(f"{output} should end in .zip.")
    require_sound_key(assignment.exercises, Sandbox(confined=False), seed=0)  # no student's code
    with tempfile.TemporaryDirectory() as scratch:
        course = Path(scratch, "course")
        copy_project(course)
        (course / FILE).write_text(assignment.toml(), encoding="utf-8")
        (course / "solutions").mkdir()
        for path in notebooks_in(SOLUTIONS):
            shutil.copy(path, course / "solutions")
        for name in _SCRIPTS:
            script = Path(scratch, name)
            script.write_bytes(
                (Path(__file__).with_name("templates") / name).read_bytes().replace(b"\r", b"")
            )
            script.chmod(0o755)
        shutil.make_archive(str(output.with_suffix("")), "zip", scratch)


def results(root: Path, user: str) -> dict[str, Any]:
    assignment = read_assignment(root / "source" / "course" / FILE)
    files = [(file, 0) for file in list_export(root / "submission")]
    contents = read_contents(Submission(Owner("", ""), files))
    seed = int(digest(key_digest())[:8], 16)  # the same for each resubmission
    verdicts = mark(
        Answers(tuple(contents.scripts)), assignment.exercises, Sandbox(False, user), seed
    )
    tests = [
        {
            "name": verdict.exercise,
            "score": assignment.points[verdict.exercise] * (verdict.status == "passed"),
            "max_score": assignment.points[verdict.exercise],
            "output": verdict.message,
            "output_format": "text",
        }
        for verdict in verdicts
    ]
    return {"output": "\n".join(contents.troubles), "output_format": "text", "tests": tests}


if __name__ == "__main__":
    os.umask(0o077)
    home = Path(sys.argv[1])
    (home / "results" / "results.json").write_text(json.dumps(results(home, "nobody")))
