"""Runs Sphinx over the pages, in a scratch folder, and moves the result into place."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from hw_utils.course.copies import release
from hw_utils.course.files import notebooks_in
from hw_utils.course.lessons import SOLUTIONS, require_solutions
from hw_utils.errors import CourseError
from hw_utils.site.pages import map_row, page
from hw_utils.training.references import STORE

_WRITTEN = ".cs294-site"  # lists a build's files, so that the next removes those and no others


def _write_source(source: Path, answers: bool) -> None:
    shutil.copytree(Path(__file__).with_name("source"), source)
    lessons = notebooks_in(SOLUTIONS)
    for path in lessons:
        nbformat.write(page(path, answers), source / path.name)
    for film in STORE.glob("*.png"):
        shutil.copy(film, source)
    release(source / "extra" / "notebooks")
    index = (source / "index.md").read_text(encoding="utf-8")
    index = index.replace("COURSE_MAP", "\n".join(map(map_row, lessons)))
    index = index.replace("LESSONS", "\n".join(path.stem for path in lessons))
    (source / "index.md").write_text(index, encoding="utf-8")


def _publish(html: Path, out: Path) -> None:
    listing = out / _WRITTEN
    for name in listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []:
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
    shutil.copytree(html, out, dirs_exist_ok=True)
    names = sorted(path.relative_to(html).as_posix() for path in html.rglob("*") if path.is_file())
    listing.write_text("\n".join(names), encoding="utf-8")


def build(out: Path, answers: bool = True) -> None:
    require_solutions("build the website")
    if out.exists() and any(out.iterdir()) and not (out / _WRITTEN).exists():
        raise CourseError(f"{out} is neither empty nor an earlier website. Name another folder.")
    with tempfile.TemporaryDirectory() as scratch:
        source, html, trees = (Path(scratch, name) for name in ("source", "html", "trees"))
        _write_source(source, answers)
        command = [
            sys.executable,
            "-m",
            "sphinx",
            "-q",
            "-W",
            "-d",
            str(trees),
            str(source),
            str(html),
        ]
        sphinx = subprocess.run(command, capture_output=True, text=True)
        if sphinx.returncode:
            raise CourseError(f"Sphinx could not build the site:\n{sphinx.stderr[-2000:]}")
        _publish(html, out)
