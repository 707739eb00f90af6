"""How often "is it my bug?" is wrong, on seeds that no reference has, with and without a bug."""

import contextlib
import io
import os
import tempfile

from hw_utils import reference
from hw_utils.course.answers import Answers
from hw_utils.course.script import Script
from hw_utils.training.experiments import run_experiments, seeds_of
from hw_utils.training.references import compare
from hw_utils.training.results import Experiment
from hw_utils.training.settings import Settings

_IMPORTS = "import numpy as np\nimport tensorflow as tf"
BUGS = {
    "none": "",
    "loss without its minus": "def policy_gradient_loss(p, a): return tf.reduce_mean(p * a)",
    "loss broadcast to (N, N)": "def policy_gradient_loss(p, a):\n"
    "    return -tf.reduce_mean(p) * tf.reduce_mean(a)",
    "probabilities as logits": "def sample_categorical(logits, seed):\n"
    "    return tf.random.stateless_categorical(tf.nn.softmax(logits), 1, seed)[:, 0]",
    "rewards-to-go across episodes": "def rewards_to_go(rewards, gamma):\n"
    "    return np.concatenate(rewards)[::-1].cumsum()[::-1]",
    "whole returns for rewards-to-go": (
        "def rewards_to_go(r, gamma): return trajectory_returns(r, gamma)"
    ),
}
TRIALS = [
    *(("sb_no_rtg_dna", "none", 90), ("lb_rtg_na", "none", 90), ("ip_b1000_r0.01", "none", 30)),
    *(("sb_rtg_na", bug, 90 if bug == "none" else 30) for bug in BUGS),
]


def flagged(name: str, bug: str, seeds: int) -> list[str]:
    [standard] = reference(name)
    fresh = seeds_of(Settings.from_params(standard.params | {"seed": 1002}), seeds)
    answers = Answers((Script.from_cells("planted", [_IMPORTS, BUGS[bug]]),))
    with contextlib.redirect_stdout(io.StringIO()):
        [experiment] = run_experiments([fresh], answers, is_sweep=True)
    counts = []
    for size in (1, 3):
        groups = [experiment.runs[start : start + size] for start in range(0, seeds, size)]
        outside = sum(not compare(Experiment(group), standard).within for group in groups)
        counts.append(f"{outside} of {len(groups)}")
    return counts


if __name__ == "__main__":
    print("| experiment | bug | flagged, one seed | flagged, three seeds |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CS294_DATA"] = scratch
        for trial in TRIALS:
            print(f"| {' | '.join([*trial[:2], *flagged(*trial)])} |", flush=True)
