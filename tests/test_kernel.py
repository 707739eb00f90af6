"""What a student sees in a running notebook."""

import nbformat
import pytest
from nbclient import NotebookClient

CELLS = {
    "imports": "from hw_utils import check, compiled, hint, load, train\n"
    "import keras, numpy as np, tensorflow as tf",
    "wrong": "def rewards_to_go(rewards, gamma):\n"
    "    scaled = [r * gamma ** np.arange(len(r)) for r in rewards]\n"
    "    return np.concatenate([r[::-1].cumsum()[::-1] for r in scaled])\n"
    "check(rewards_to_go)",
    "raises": "def categorical_entropy(logits):\n    p = tf.nn.softmax(logits)\n"
    "    return -p * tf.log(p)\ncheck(categorical_entropy)",
    "computed": "def tiny():\n    return 1e-8\neps = tiny()\n"
    "def normalize(values):\n    return (values - values.mean()) / (values.std() + eps)",
    "leftover": "check(normalize)",
    "mended": "eps = 1e-8\ncheck(normalize)",
    "builds on wrong": "def build_mlp(*args):\n    return 'nonsense'\n"
    "class CategoricalPolicy(keras.Model):\n"
    "    def __init__(self, *sizes):\n        super().__init__()\n        self.net = "
    "build_mlp(*sizes)\n"
    "    def call(self, observations):\n        return self.net(observations)\n"
    "check(CategoricalPolicy)\nprint(build_mlp())",
    "hints": "hint(normalize)\nhint(normalize)",
    "unsaved": "def build_mlp(*args):\n    return 1 / 0\ntrain('CartPole-v0', n_iter=1)",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    folder = {"metadata": {"path": str(tmp_path_factory.mktemp("kernel"))}}
    NotebookClient(notebook, allow_errors=True, resources=folder).execute()
    texts = (
        "".join(o.get("text") or "\n".join(o.get("traceback", [])) for o in cell.outputs)
        for cell in notebook.cells
    )
    return dict(zip(CELLS, texts, strict=True))


def test_importing_prints_nothing(shown):
    assert shown["imports"] == ""


def test_a_failure_is_a_few_lines_without_a_traceback(shown):
    assert shown["wrong"].splitlines() == [
        "rewards_to_go: the discount counts from the start of the episode, not from step t.",
        "  rewards_to_go([[1, 2, 4]], gamma=0.5)",
        "  gave      [3, 2, 1]",
        "  expected  [3, 4, 4]",
        "The last step has only its own reward ahead of it. Should that be discounted?",
    ]


def test_an_exception_shows_the_students_own_line(shown):
    assert "line 3: return -p * tf.log(p)" in shown["raises"]
    assert "`tf.math.log`" in shown["raises"]


def test_an_answer_that_would_not_load_does_not_pass(shown):
    assert "`eps`, computed elsewhere" in shown["leftover"]
    assert shown["mended"] == "normalize: passed.\n"


def test_an_earlier_mistake_does_not_fail_a_later_check(shown):
    assert shown["builds on wrong"] == "CategoricalPolicy: passed.\nnonsense\n"


def test_hints_come_one_at_a_time(shown):
    assert [line[:6] for line in shown["hints"].splitlines()] == ["Hint 1", "Hint 1", "Hint 2"]


def test_training_runs_unsaved_answers(shown):
    assert "this notebook, line 2: return 1 / 0" in shown["unsaved"]
