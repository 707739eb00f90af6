"""The notebooks as shipped, and the commands that hand them out."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from hw_utils.course.answers import Answers
from hw_utils.course.copies import copy_missing, release
from hw_utils.course.lessons import NOTEBOOKS, PACKAGE, SOLUTION, SOLUTIONS, exercises
from hw_utils.errors import CourseError
from tests.helpers import copy_course, edit, write_notebook

WORKED = sorted(SOLUTIONS.glob("*.ipynb"))


def cells(path):
    return [c | {"source": "".join(c["source"])} for c in json.loads(path.read_bytes())["cells"]]


def test_student_notebooks_are_what_the_solutions_generate(cs294):
    assert cs294("release --check").code == 0


@pytest.mark.parametrize("path", WORKED, ids=lambda path: path.stem)
def test_a_student_notebook_holds_no_answer(path):
    student = cells(NOTEBOOKS / path.name)
    text = " ".join(" ".join(cell["source"] for cell in student).split())
    regions = [found[0] for cell in cells(path) for found in SOLUTION.finditer(cell["source"])]
    assert regions
    for region in regions:
        assert " ".join(" ".join(region.splitlines()[1:-1]).split()) not in text
    assert "SOLUTION" not in text
    assert not any(cell.get("outputs") for cell in student)


def test_every_exercise_is_blank_for_students_and_checked_in_its_notebook():
    blank = Answers.read(NOTEBOOKS)
    for name, lesson in exercises().items():
        assert blank.own(name) is None
        assert name in lesson.script.checked


@pytest.mark.parametrize("path", WORKED, ids=lambda path: path.stem)
def test_a_worked_notebook_is_fit_to_read(path):
    code = [cell for cell in cells(path) if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell["outputs"]]
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]
    pictures = [o for o in outputs if "image/png" in o.get("data", {})]
    assert pictures
    assert all(len(o["metadata"]["image/png"]["alt"]) > 25 for o in pictures)
    assert path.stat().st_size < 1_000_000
    for link in re.findall(r"\]\((\w+\.ipynb)\)", "".join(c["source"] for c in cells(path))):
        assert (SOLUTIONS / link).exists()


def test_release_refreshes_its_own_files_and_never_a_students():
    folder = Path("notebooks")
    assert release(folder) == release(folder)
    edit(folder, '''standard deviation 1."""\n    # TODO''', '''standard deviation 1."""\n    0''')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(CourseError, match="06_policy_gradient"):
        release(folder)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_lab_copies_only_what_is_missing():
    work = Path("work")
    assert len(copy_missing(work)) == len(WORKED)
    mine = write_notebook(work / WORKED[0].name, "mine").read_bytes()
    (work / WORKED[1].name).unlink()
    (work / WORKED[2].name).rename(work / "renamed.ipynb")
    assert copy_missing(work) == [work / WORKED[1].name]
    assert (work / WORKED[0].name).read_bytes() == mine


def nbval(path):
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "-x", "-q", str(path)]
    return subprocess.run(command, capture_output=True, text=True)


def test_nbval_passes_a_students_notebook_exactly_when_its_answers_are_right():
    path = copy_course("work", solved=False) / "05_gaussian.ipynb"
    assert "sample_gaussian: not answered yet" in nbval(path).stdout

    todo = "\n    # TODO\n    raise NotImplementedError"
    sample = "\n    return tf.random.stateless_normal(mean.shape, seed) * tf.exp(log_std) + mean"
    edit("work", f'Returns (N, d).\n    """{todo}', f'"""{sample}')
    density = (
        "\n    variance = tf.exp(2 * log_std)\n    terms = (actions - mean) ** 2 / variance"
        "\n    return -tf.reduce_sum(terms + tf.math.log(2 * np.pi * variance), 1) / 2"
    )
    edit("work", f'actions: (N, d). Returns (N,).\n    """{todo}', f'"""{density}')
    assert nbval(path).returncode == 0

    edit("work", "return -tf.reduce_sum(terms", "return tf.reduce_sum(terms")
    failed = nbval(path)
    assert failed.returncode == 1
    assert "the sign is flipped" in failed.stdout


def test_the_wheel_works_outside_the_checkout():
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(PACKAGE.parent)).build(
        directory=str(Path("dist").resolve()), versions=["standard"]
    )
    zipfile.ZipFile(wheel).extractall("site")
    script = (
        "import sys; sys.path.insert(0, 'site'); from pathlib import Path\n"
        "from hw_utils import load, reference; from hw_utils.course import copies, lessons\n"
        "print(lessons.SOLUTIONS.parents[1].name, len(copies.copy_missing(Path('work'))))\n"
        "print(load('normalize').__name__, len(reference('lb_rtg_na')[0].runs))"
    )
    out = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert (out[0], out[-1]) == (f"site {len(WORKED)}", "normalize 20")
