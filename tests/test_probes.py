"""`cs294 probe` finds the part at fault."""

import pytest

from tests.helpers import copy_course, edit


def test_right_answers_pass_every_probe(cs294):
    copy_course("work")
    result = cs294("probe")
    assert result.code == 0
    assert [line[:3] for line in result.out.splitlines()] == ["yes"] * 6


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("categorical_log_prob", "return tf.gather(tf.nn.log", "return -tf.gather(tf.nn.log"),
        (
            "CategoricalPolicy",
            "return self.network(observations)\n",
            "return self.network(0 * observations)\n",
        ),
        ("rewards_to_go", "reward + gamma * ahead", "reward"),
        ("baseline_advantages", "return q_values - (", "return -q_values + ("),
        ("GaussianPolicy", 'initializer="zeros")', 'initializer="zeros", trainable=False)'),
        ("gaussian_log_prob", "-0.5 * z**2 - log_std", "0.5 * z**2 + log_std"),
    ],
)
def test_a_planted_fault_is_traced_to_its_answer(cs294, part, old, new):
    edit(copy_course("work"), old, new)
    result = cs294("probe")
    assert result.code == 1
    assert f"The fault is in {part}," in result.err
