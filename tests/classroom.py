"""A made-up class, whose mistakes are known, in each LMS's layout."""

import csv
import io
import json
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.helpers import write_notebook

needs_bubblewrap = pytest.mark.skipif(
    not shutil.which("bwrap"), reason="bubblewrap is not installed, so grading is not tested"
)

# These need no TensorFlow, so a student takes a fraction of a second.
ASSIGNMENT = 'title = "Homework 2"\n[points]\nrewards_to_go = 3\nnormalize = 2\nquestion_4a = 4\n'
NUMPY = "import numpy as np"
TO_GO = (
    "def rewards_to_go(rewards, gamma):\n"
    "    return [r[t:] @ gamma ** np.arange(len(r) - t) for r in rewards for t in range(len(r))]"
)
NORMALIZE = "def normalize(values):\n    return (values - values.mean()) / (values.std() + 1e-9)"
CHOICES = {
    "rewards_to_go": [(TO_GO, 3), (TO_GO.replace("gamma **", "1 **"), 0), ("", 0)],
    "normalize": [(NORMALIZE, 2), (NORMALIZE.replace(" + 1e-9", ""), 0), ("", 0)],
}


def notebook(*sources, markdown=()):
    found = json.loads(write_notebook(Path(".scratch"), NUMPY, *sources).read_bytes())
    found["cells"] += [{"cell_type": "markdown", "source": text} for text in markdown]
    return json.dumps(found).encode()


def made_up_class(size):
    """By name: a notebook, and the points that it should earn."""
    rng, students = random.Random(size), {}
    for number in range(size):
        picks = {name: rng.choice(choices) for name, choices in CHOICES.items()}
        content = notebook(*(source for source, _ in picks.values()))
        students[f"Student {number:03}"] = content, {n: points for n, (_, points) in picks.items()}
    return students


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())


def export(layout, attempts):
    """Files by path. An attempt is a name, an id, a day in February, and a notebook."""
    files = {}
    for name, user, day, content in attempts:
        if layout == "canvas":
            late, again = "_LATE" * (day > 10), "-1" * (day > 1)
            files[f"{name.replace(' ', '').lower()}{late}_{user}_{900 + day}_hw2{again}.ipynb"] = (
                content
            )
        elif layout == "moodle":  # which keeps only the last attempt
            files[f"{name}_{user}_assignsubmission_file{'_' * (user % 2)}/hw2.ipynb"] = content
        elif layout == "blackboard":
            stem = f"Homework_2_u_{user}_attempt_2027-02-{day:02}-10-00-00"
            files |= {f"{stem}_hw2.ipynb": content, f"{stem}.txt": f"Name: {name} (u_{user})\r\n"}
        elif layout == "brightspace":
            files[f"{user}-88213 - {name} - Feb {day}, 2027 935 PM/hw2.ipynb"] = content
            files["index.html"] = ""
        else:
            files[f"export/submission_{user}{day}/hw2.ipynb"] = content
            files["export/submission_metadata.yml"] = files.get(
                "export/submission_metadata.yml", ""
            ) + (
                f"submission_{user}{day}:\n  :submitters:\n  - :name: {name}\n    :sid: '{user}'\n"
                f"    :email: {user}@example.edu\n  :created_at: 2027-02-{day:02} 10:00:00.5 "
                "-08:00\n"
            )
    return files


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def totals(out="graded"):
    return {row["student"]: float(row["total"]) for row in table(f"{out}/grades.csv")}


def page(pattern, out="graded"):
    [path] = Path(out).glob(pattern)
    return path.read_text(encoding="utf-8")
