"""`cs294 check`."""

from pathlib import Path

import pytest

from hw_utils.course.lessons import exercises
from tests.helpers import copy_course, edit, write_notebook


def test_the_solutions_pass(cs294):
    copy_course("work")
    result = cs294("check")
    assert result.code == 0
    assert f"{len(exercises())} of {len(exercises())} passed" in result.out
    assert "compile" not in result.out


def test_the_blanks_are_unanswered(cs294):
    copy_course("notebooks", solved=False)
    result = cs294("check --json")
    assert result.code == 1
    assert list(result.verdicts) == list(exercises())
    assert {verdict["status"] for verdict in result.verdicts.values()} == {"unanswered"}
    assert list(result.verdicts["normalize"]) == ["exercise", "status", "mistake", "message"]


def test_one_notebook_is_held_to_its_own_lesson(cs294):
    path = copy_course("work", solved=False) / "05_gaussian.ipynb"
    renamed = path.rename("mine.ipynb")
    assert list(cs294("check --json", renamed).verdicts) == ["sample_gaussian", "gaussian_log_prob"]


def test_each_fault_costs_its_own_exercise_only(cs294, monkeypatch):
    monkeypatch.setattr("hw_utils.checks.observer.SECONDS", 3)
    work = copy_course("work")
    edit(work, "    rewards = []\n", "    while True: print('again')\n")
    edit(work, "for _ in range(n_layers)]", "for _ in range(n_layers + 1)]")
    edit(work, "    return (values - values.mean())", "    import os; os._exit(0)\n    return (1)")
    edit(work, "    backwards = []\n", "    backwards = [\n")
    edit(work, "    return np.std(scores, ddof=1)", "    return input()")
    verdicts = cs294("check --json").verdicts
    assert {name: v["mistake"] for name, v in verdicts.items() if v["status"] != "passed"} == {
        "run_episode": "too-slow",
        "build_mlp": "extra-layer",
        "rewards_to_go": "syntax-error",
        "normalize": "crashed",
        "standard_error": None,
    }
    assert "07_experiments.ipynb, cell" in verdicts["standard_error"]["message"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"print(1)", "not valid JSON"),
        (b"[]", "no list of cells"),
        (b"\xff\x00\xd8", "not a notebook"),
        (b'{"cells": [3]}', "no list of cells"),
    ],
)
def test_a_file_that_is_not_a_notebook_is_named(cs294, content, cause):
    Path("a.ipynb").write_bytes(content)
    result = cs294("check a.ipynb")
    assert result.code == 1
    assert "a.ipynb" in result.err and cause in result.err


def test_nothing_to_check_is_not_a_pass(cs294):
    assert "no folder or notebook at nowhere" in cs294("check nowhere").err
    assert "holds no notebooks" in cs294("check").err
    assert "no exercise" in cs294("check", write_notebook("a.ipynb", "1 + 1")).err
