"""Every student is found, and every file is accounted for."""

import zipfile
from pathlib import Path

import pytest

from tests.classroom import (
    ASSIGNMENT,
    NORMALIZE,
    TO_GO,
    export,
    needs_bubblewrap,
    notebook,
    page,
    table,
    totals,
    write_files,
    zipped,
)

pytestmark = needs_bubblewrap


@pytest.fixture(autouse=True)
def assignment():
    Path("assignment.toml").write_text(f"due = 2027-02-10\n{ASSIGNMENT}")


def fates():
    return {row["file"]: row["what became of it"] for row in table("graded/files.csv")}


@pytest.mark.parametrize("layout", ["canvas", "moodle", "blackboard", "brightspace", "gradescope"])
def test_each_layout_yields_the_same_students_and_marks(cs294, layout):
    attempts = [
        ("Jane Doe", 11, 1, notebook(TO_GO, NORMALIZE)),
        ("Jane Doe", 12, 1, notebook(TO_GO)),
        ("李 明", 13, 1, notebook(TO_GO, NORMALIZE)),
        ("李 明", 13, 12, notebook(NORMALIZE)),
    ]
    files = export(layout, attempts)
    Path("class.zip").write_bytes(zipped(files))
    assert cs294("grade class.zip --out graded").code == 0
    found = {
        name.casefold().replace(" ", "").replace("u_", ""): total
        for name, total in totals().items()
    }
    assert found == {"janedoe(11)": 5, "janedoe(12)": 3, "李明": 2}
    listed = fates()
    assert set(listed) == {name.removeprefix("export/") for name in files}
    assert list(listed.values()).count("read") == 3
    if layout != "moodle":
        assert list(listed.values()).count("replaced by a later attempt") >= 1
        assert page("report.html").count(">late<") == 1


def test_folders_notebooks_and_nested_zips_named_after_students(cs294):
    right, wrong = notebook(TO_GO, NORMALIZE), notebook("def normalize(values): return values")
    project = {
        "course/work/renamed.ipynb": notebook(NORMALIZE),
        "course/notebooks/06_policy_gradient.ipynb": wrong,
        "course/solutions/06_policy_gradient.ipynb": right,
        "course/work/.ipynb_checkpoints/renamed-checkpoint.ipynb": right,
        "__MACOSX/course/work/._renamed.ipynb": b"\0",
    }
    files = {
        "Ada.ipynb": right,
        "Bo/hw.zip": zipped({"inner.zip": zipped(project)}),
        "Cy/one.ipynb": notebook(TO_GO),
        "Cy/deep/two.IPYNB": notebook(NORMALIZE, NORMALIZE),
        "Di/essay.docx": b"?",
        "Ed/a.ipynb": right,
        "Ed/b.ipynb": wrong,
        "stray.txt": b"?",
        ".DS_Store": b"?",
    }
    write_files("class", files)
    result = cs294("grade class --out graded")
    assert totals() == {"Ada": 5, "Bo": 2, "Cy": 5, "Di": 0, "Ed": 3}
    for line in (
        "Di: No notebook",
        "stray.txt: no student",
        "Ed: normalize: it is written differently",
    ):
        assert f"Look at: {line}" in result.out
    assert len(fates()) == len(files) - 1 + len(project)


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (["class/Ada.ipynb", "class/Bo.ipynb"], ["Ada", "Bo"]),
        (["Ada/04_categorical.ipynb", "Ada/06_policy_gradient.ipynb"], ["Ada"]),
        (["Ada.ipynb", "06_policy_gradient.ipynb"], ["Ada", "06_policy_gradient"]),
        (["Ada_2027_02_hw.ipynb", "Bo_2027_02_hw.ipynb"], ["Ada", "Bo"]),
        (["work/a.ipynb", "data/x/1/log.txt"], ["handed_in"]),
        (
            ["anon_x7Kq2_55_hw.ipynb", "Participant_8_assignsubmission_file_hw.ipynb"],
            ["anon_x7Kq2", "Participant 8"],
        ),
    ],
)
def test_a_zip_of_a_folder_of_one_student_or_of_anonymous_ones(cs294, files, students):
    Path("handed_in.zip").write_bytes(zipped(dict.fromkeys(files, notebook(NORMALIZE))))
    cs294("grade handed_in.zip --out graded")
    assert totals() == dict.fromkeys(students, 2)


def test_a_bad_archive_is_refused_by_name_and_the_others_are_graded(cs294, monkeypatch):
    monkeypatch.setattr("hw_utils.grading.archives.MAX_FILES", 20)
    monkeypatch.setattr("hw_utils.grading.archives.MAX_UNPACKED_BYTES", 10**6)
    good = {"hw.ipynb": notebook(NORMALIZE)}
    nested = good
    for _ in range(4):
        nested = {"again.zip": zipped(nested)}
    causes = {
        "Big.zip": (zipped(good | {"zeros": bytes(10**7)}), "unpacks to over"),
        "Many.zip": (zipped(good | {str(n): b"" for n in range(30)}), "past 20 files"),
        "Deep.zip": (zipped(nested), "nested more than 3"),
        "Out.zip": (zipped(good | {"../../outside": b"x"}), "leaves the folder"),
        "Torn.zip": (zipped(good)[:50], "not a zip"),
        "Text.ipynb": (b"print(1)", "not a notebook"),
    }
    write_files(
        "class",
        {name: content for name, (content, _) in causes.items()} | {"Ada.zip": zipped(good)},
    )
    write_files(".", {"private.ipynb": notebook(TO_GO)})
    Path("class/Link.ipynb").symlink_to(Path("private.ipynb").resolve())
    lines = cs294("grade class --out graded").out.splitlines()
    assert totals() == {"Ada": 2, "Link": 0} | {Path(name).stem: 0 for name in causes}
    for name, (_, cause) in (causes | {"Link.ipynb": (None, "links are not followed")}).items():
        assert any(name in line and cause in line for line in lines), name
    assert not list(Path().rglob("outside"))


def test_names_that_macos_zipped_are_read_as_utf_8(cs294):
    packed = zipped({"XXXe.ipynb": notebook(NORMALIZE)}).replace(b"XXXe", "e\u0301e".encode())
    Path("class.zip").write_bytes(packed)
    assert zipfile.ZipFile("class.zip").namelist() != ["e\u0301e.ipynb"]
    cs294("grade class.zip --out graded")
    assert totals() == {"\u00e9e": 2}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nowhere --out graded", "no folder or zip at nowhere"),
        ("assignment.toml --out graded", "not a zip"),
        ("class --out class/graded", "is inside class"),
        ("class --out mine", "neither empty nor an earlier gradebook"),
        ("class --out graded --student Bo", "'Bo' matches 0 students"),
        ("class --out graded --roster assignment.toml", "no header"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cs294, words, cause):
    write_files(".", {"class/Ada.ipynb": notebook(), "mine/thesis.tex": "?"})
    before = set(Path().rglob("*"))
    result = cs294(f"grade {words}")
    assert result.code == 1 and cause in result.err
    assert set(Path().rglob("*")) == before
