"""`load` takes a definition with what it uses, and runs nothing else."""

import json
import traceback
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hw_utils import CourseError, load
from tests.helpers import copy_course, edit, write_notebook

NOISE = [
    "raise SystemExit",
    "def broken(:\n    pass",
    "%matplotlib inline\n!echo hello",
    "%%bash\nexit 1",
    "import a_module_that_is_missing",
    "while True:\n    pass",
    "values = open('missing')\nsum = 3 / 0",
    "np.mean?",
    "",
    "\x00",
    "def normalize(values):\n    '''Blank.'''\n    # TODO\n    raise NotImplementedError",
]
ANSWER = [
    "import numpy as np, a_module_that_is_missing\nfrom math import *",
    "SCALE = 2 * np.sqrt(4)\nOFFSET: float = SCALE + floor(1.5)",
    "%%time\ndef helper(x):\n    return [SCALE * v for v in x]",
    "\n%time print(1 / 0)\ndef normalize(values):\n    return np.array(helper(values)) + OFFSET",
]


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from(NOISE)), max_size=8))
def test_other_cells_do_not_disturb_an_answer(noise):
    cells = list(ANSWER)
    for position, cell in noise:
        cells.insert(position, cell)
    write_notebook("any name.ipynb", *cells)
    assert load("normalize")([1, 2]).tolist() == [9, 13]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["def f(): return 1", "def f(): return 2"], 2),
        (["K = 1", "def f(): return K", "K = 2"], 1),
        (["K = 1", "def f(): return K", "K = 2", "check(f)", "K = 3"], 2),
        (["def f(): return later()", "def later(): return 4"], 4),
        (["K = open('x')", "def f():\n    K = 5\n    return K"], 5),
        (["def f(n=3): return n and n + f(n - 1)"], 6),
        (["K = 3\nK = K + 4", "f = lambda: K"], 7),
        (["import functools", "def f(x): return x", "f = functools.partial(f, 8)"], 8),
        (
            [
                "try:\n    import math\nexcept ImportError:\n    pass",
                "def f(): return math.isqrt(81)",
            ],
            9,
        ),
        (
            [
                "import os.path\nimport os.path as p",
                "class f:\n    def __eq__(self, x): return p is os.path",
            ],
            0,
        ),
        (["def f():\n    return 1\n    raise NotImplementedError"], 1),
    ],
)
def test_takes_the_definition_as_it_stands(cells, expected):
    write_notebook("a.ipynb", *cells)
    assert load("f")() == expected


@pytest.mark.parametrize(
    "cell",
    [
        "K = train()",
        "for K in range(3): pass",
        "K = {}\nK['a'] = 1",
        "import numpy as np\nK = np.random.rand(3)",
        "K = 1\nK += 1",
    ],
)
def test_a_computed_variable_is_refused_by_name(cell):
    write_notebook("a.ipynb", cell, "def f(): return K")
    with pytest.raises(CourseError, match="`K`, computed elsewhere"):
        load("f")


def test_each_notebook_keeps_its_own_helpers():
    write_notebook("a.ipynb", "def helper(): return 1", "def f(): return helper()")
    cells = "f = load('f')", "def helper(): return 10", "def g(): return f() + helper()"
    write_notebook("b.ipynb", *cells)
    assert load("g")() == 11


def test_a_traceback_points_at_the_cell():
    write_notebook("mine.ipynb", "1", "# a comment\ndef f():\n    return 1 / 0")
    with pytest.raises(ZeroDivisionError) as caught:
        load("f")()
    frame = traceback.extract_tb(caught.tb)[-1]
    assert "mine.ipynb, cell 2" in frame.filename
    assert (frame.lineno, frame.line) == (3, "return 1 / 0")


def test_the_reference_stands_in_for_a_blank_and_says_so(capsys):
    copy_course(".", solved=False)
    assert load("normalize")(np.array([1.0, 3.0])) == pytest.approx([-1, 1])
    assert "reference stands in: normalize" in capsys.readouterr().out


def test_a_wrong_answer_is_used_as_written_in_what_builds_on_it(capsys):
    edit(copy_course("."), "(values - values.mean()) /", "0 * values /")
    q_values = np.array([1.0, 3.0])
    assert load("baseline_advantages")(q_values, q_values).tolist() == [-1, 1]
    assert not capsys.readouterr().out


def test_scratch_work_elsewhere_does_not_replace_the_lessons_answer():
    copy_course(".")
    write_notebook("zz scratch.ipynb", "def normalize(values): return 0", "def act(): return 0")
    normalize, act = load("normalize", "act")
    assert normalize(np.array([1.0, 3.0])) == pytest.approx([-1, 1])
    assert act.__code__.co_argcount == 3


def test_two_copies_that_differ_are_named():
    write_notebook("a.ipynb", "def normalize(v): return v")
    write_notebook("a-Copy1.ipynb", "# the same\ndef normalize(v):\n    return v")
    assert load("normalize")(3) == 3
    write_notebook("b.ipynb", "def normalize(v): return -v")
    with pytest.raises(CourseError, match=r"a\.ipynb and b\.ipynb"):
        load("normalize")


def test_a_syntax_error_in_an_answer_is_not_taken_for_a_blank():
    write_notebook("a.ipynb", "def normalize(values):\n    return (values")
    with pytest.raises(CourseError, match=r"a\.ipynb, cell 1, line 2"):
        load("normalize")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_what_windows_editors_save(encoding):
    path = write_notebook("A.IPYNB", "def f():\r\n    return 'é'\r\n")
    path.write_text(json.dumps(json.loads(path.read_bytes()), ensure_ascii=False), encoding)
    Path("._A.ipynb").write_bytes(b"\0\5")
    assert load("f")() == "é"


def test_deleted_cells_of_the_lesson_are_made_up_for():
    write_notebook("a.ipynb", "def update_policy(): return np.sqrt(4), log_prob.__name__")
    assert load("update_policy")() == (2, "log_prob")
