"""Puts a student's answers into fresh notebooks, and runs them from top to bottom under nbval."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from hw_utils.course.answers import Answers
from hw_utils.course.assignment import Assignment
from hw_utils.course.files import notebooks_in, read_notebook
from hw_utils.course.script import Script
from hw_utils.grading.marking import own_definitions
from hw_utils.grading.sandbox import Sandbox
from hw_utils.processes import Limits, Stopped, kill, supervise

CELL_SECONDS = 120
_LIMITS = Limits(seconds=600, gigabytes=6, processes=32)
# The notebooks arrive read-only, and training writes its logs beside them.
_RUN = """
import os, shutil, sys, tempfile, pytest
with tempfile.TemporaryDirectory() as folder:
    os.chdir(shutil.copytree(sys.argv[1], folder, dirs_exist_ok=True))
    code = pytest.main(["--nbval-lax", "--nbval-current-env", "-x", *sys.argv[2:]])
    os.chdir("..")
sys.exit(code)
"""


def _write_fresh(answers: Answers, assignment: Assignment, handout: Path, folder: Path) -> None:
    """Only the answers' code is taken over: no cell, tag or metadata of the submission."""
    own = {d.name: d for d in own_definitions(answers, assignment.exercises)}
    for path in notebooks_in(handout / "notebooks"):
        notebook = read_notebook(path)
        bound = Script.of("", notebook).bindings
        for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
            for name in own.keys() & Script.from_cells("", [cell["source"]]).defined:
                loads = [f"{n} = hw_utils.load({n!r})" for n in own[name].links if n not in bound]
                code = "\n".join(["import hw_utils", *loads, *(p.code for p in own[name].pieces)])
                # nbval obeys these words in a comment, and even in a string.
                cell["source"] = re.sub(r"NBVAL_|PYTEST_VALIDATE_", lambda m: m[0].lower(), code)
        (folder / path.name).write_text(json.dumps(notebook), encoding="utf-8")


def _runs_through(name: str, folder: Path, handout: Path, sandbox: Sandbox) -> bool:
    command = [
        sys.executable,
        "-P",
        "-c",
        _RUN,
        str(folder),
        f"--nbval-cell-timeout={CELL_SECONDS}",
        name,
    ]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = sandbox(command, handout, [handout, folder], **quiet)

    def finished(timeout: float) -> bool:
        try:
            return process.wait(timeout) is not None
        except subprocess.TimeoutExpired:
            return False

    try:
        supervise(process.pid, finished, _LIMITS)
        return process.returncode == 0
    except Stopped:
        return False
    finally:
        kill(process)


def rerun(
    answers: Answers, assignment: Assignment, handout: Path, sandbox: Sandbox
) -> dict[str, bool]:
    """Whether each assigned notebook ran through. The hand-out stands in for the course."""
    with tempfile.TemporaryDirectory() as scratch:
        _write_fresh(answers, assignment, handout, Path(scratch))
        return {
            n: _runs_through(f"{n}.ipynb", Path(scratch), handout, sandbox)
            for n in assignment.notebooks
        }
