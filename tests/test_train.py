"""`cs294 train`, and what it leaves behind."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
from PIL import Image

from hw_utils.training.logs import new_experiment_folder
from tests.helpers import CS294, copy_course, edit, logs, wait_for

HOMEWORK_COLUMNS = (
    "Time Iteration AverageReturn StdReturn MaxReturn MinReturn EpLenMean EpLenStd "
    "TimestepsThisBatch TimestepsSoFar"
)


def params():
    return [json.loads(path.read_text()) for path in sorted(Path("data").glob("*/*/params.json"))]


def test_cartpole_learns_and_logs_in_the_homeworks_format(cs294):
    copy_course("work")
    result = cs294("train CartPole-v0 -n 40 -b 5000 -e 3 -rtg --exp_name lb --jobs 1")
    assert result.code == 0
    assert "120/120" in result.err and "stands in" not in result.out
    [folder] = Path("data").iterdir()
    assert re.fullmatch(r"lb_CartPole-v0_\d\d-\d\d-\d{4}_\d\d-\d\d-\d\d", folder.name)
    assert sorted(seed.name for seed in folder.iterdir()) == ["1", "11", "21"]
    for log in logs():
        assert " ".join(log.columns) == HOMEWORK_COLUMNS
        assert log.Iteration.tolist() == list(range(40))
        assert log.TimestepsSoFar.tolist() == log.TimestepsThisBatch.cumsum().tolist()
        assert log.TimestepsThisBatch.between(5001, 6000).all()
        assert log.AverageReturn[0] < 50 and log.AverageReturn.max() > 190
    expected = {
        **{"animate": False, "env_name": "CartPole-v0", "exp_name": "lb", "gamma": 1.0, "seed": 1},
        **{
            "learning_rate": 0.005,
            "logdir": str(folder / "1"),
            "max_path_length": None,
            "size": 64,
        },
        **{"min_timesteps_per_batch": 5000, "n_iter": 40, "n_layers": 2, "nn_baseline": False},
        **{"normalize_advantages": True, "reward_to_go": True, "stand_ins": []},
    }
    assert expected.items() <= params()[0].items()


def test_flipping_a_sign_in_an_answer_changes_what_is_learned(cs294):
    loss = "tf.reduce_mean(log_probs * advantages)"
    edit(copy_course("mine"), f"return -{loss}", f"return {loss}")
    result = cs294("train CartPole-v0 -n 30 -rtg --answers mine")
    assert logs()[0].AverageReturn.iloc[-1] < 12
    assert "below what correct code does" in result.out


def test_blanks_train_with_references_and_say_so(cs294):
    copy_course("work", solved=False)
    assert "reference stands in: build_mlp" in cs294("train CartPole-v0 -n 1").out
    assert "rewards_to_go" in params()[0]["stand_ins"]
    cs294("plot data --output a.svg")
    assert "reference stands in" in Path("a.svg").read_text(encoding="utf-8")


def test_the_gaussian_policy_learns_on_mujoco_under_its_old_id(cs294):
    result = cs294("train InvertedPendulum-v2 -ep 1000 --discount 0.9 -n 20 -b 2000 -lr 0.01 -rtg")
    assert "InvertedPendulum-v2 runs as InvertedPendulum-v5" in result.out
    returns = logs()[0].AverageReturn
    assert returns.max() > 5 * returns[0]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("LunarLanderContinuous-v2 -bl", "the homework's own lander"),
        ("LunarLanderContinuous-v3", ""),
        ("LunarLander-v2", "runs as LunarLander-v3"),
        ("HalfCheetah-v2 -bl -l 1 -s 8", "runs as HalfCheetah-v5"),
        ("FrozenLake-v1 -l 0", ""),
        ("Blackjack-v1", ""),
        ("Pendulum-v1 -dna", ""),
    ],
)
def test_other_environments_train_and_render_without_a_display(cs294, monkeypatch, words, says):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    result = cs294(f"train {words} -n 2 -b 50 -ep 15.0 --render")
    assert result.code == 0 and says in result.out
    [log] = logs()
    assert len(log) == 2 and log.EpLenMean.max() <= 15
    assert Image.open(next(Path("data").glob("*/1/iteration_000.png"))).n_frames > 2
    assert os.listdir() == ["data"]


def test_replay_shows_the_trained_policy(cs294, monkeypatch):
    monkeypatch.setenv("DISPLAY", "any")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # a window that nobody sees
    cs294("train CartPole-v0 -n 25 -b 5000 -rtg")
    [folder] = Path("data").iterdir()
    assert float(re.search(r"Return ([\d.]+)\.", cs294("replay", folder).out)[1]) > 100
    assert Image.open(folder / "1" / "replay_0.png").n_frames > 20
    (folder / "1" / "policy.weights.h5").write_bytes(b"damaged")
    assert "does not fit the policy" in cs294("replay", folder).err


@pytest.mark.parametrize("env", ["CartPole-v0", "HalfCheetah-v5 -ep 20"])
def test_the_log_does_not_depend_on_jobs_or_on_earlier_runs(cs294, env):
    for jobs in (1, 2):
        assert cs294(f"train {env} -n 6 -b 300 -e 3 -bl --jobs {jobs} --exp_name {jobs}").code == 0
    cs294(f"train {env} -n 6 -b 300 -bl --seed 21 --exp_name 3")
    texts = [log.drop(columns="Time").to_csv() for log in logs()]
    assert texts[:3] == texts[3:6] and texts[6] == texts[2] != texts[1]


def test_a_right_answer_that_does_not_compile_passes_with_a_note_and_trains(cs294):
    work = copy_course("work")
    sampler = "tf.random.stateless_categorical(logits, 1, seed, dtype=tf.int32)[:, 0]"
    gumbel = "np.argmax(logits + np.random.default_rng(seed.numpy()).gumbel(size=logits.shape), 1)"
    edit(work, sampler, gumbel)
    edit(work, "-tf.reduce_mean(log_probs * advantages)", "-sum(log_probs * advantages.numpy())")
    verdict = cs294("check --json", work / "04_categorical.ipynb").verdicts["sample_categorical"]
    assert verdict["status"] == "passed" and "does not compile" in verdict["message"]
    result = cs294("train CartPole-v0 -n 10 -b 300 -rtg -lr 0.02")
    assert result.err.count("does not compile") == 2
    assert logs()[0].AverageReturn.max() > 45


class Switches(gym.Env):
    observation_space = action_space = gym.spaces.MultiBinary(3)


gym.register("Switches-v0", Switches)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("CartPol-v0", "CartPol"),
        ("CartPole-v9", "v9"),
        ("no_module:Thing-v0", "no_module"),
        ("Switches-v0", "MultiBinary"),
        ("CartPole-v0 -n 0", "n_iter"),
        ("CartPole-v0 -b -5", "batch_size"),
        ("CartPole-v0 -b 99999999999", "batch_size"),
        ("CartPole-v0 -b 10000000 -s 10000 -l 100", "GB of memory"),
        ("CartPole-v0 -b many", "many"),
        ("CartPole-v0 -lr nan", "learning_rate"),
        ("CartPole-v0 --discount 1.5", "discount"),
        ("CartPole-v0 -ep 0", "ep_len"),
        ("CartPole-v0 -ep inf", "ep_len"),
        ("CartPole-v0 -e 0", "n_experiments"),
        ("CartPole-v0 --seed -1", "seed"),
        ("CartPole-v0 --jobs 0", "jobs"),
        ("CartPole-v0 --exp_name ../up", "exp_name"),
        ("CartPole-v0 --answers nowhere", "nowhere"),
        ("CartPole-v0 --rtg", "--rtg"),
        ("CS294Bandit-v0 --render", "cannot draw"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cs294, words, cause):
    result = cs294(f"train {words}")
    assert result.code != 0 and cause in result.err
    assert not os.listdir()


def test_a_nan_loss_stops_the_run_at_its_iteration(cs294):
    edit(copy_course("work"), "(values.std() + 1e-8)", "values.std()")
    result = cs294("train CartPole-v0 -ep 5")  # no pole falls so soon: all returns are equal
    assert result.code == 1
    assert "at iteration 0 of seed 1: the loss is NaN" in result.err


def test_an_error_in_an_answer_points_at_its_cell(cs294):
    edit(copy_course("work"), "ahead = 0.0", "ahead = None")
    result = cs294("train CartPole-v0 -rtg -e 2 --jobs 2")
    assert result.code == 1 and "Traceback" not in result.err
    assert re.search(r"06_policy_gradient.ipynb, cell \d+, line \d+: ahead = reward", result.err)


def test_runs_started_in_the_same_second_get_their_own_folders():
    assert len({new_experiment_folder("a", "b") for _ in range(20)}) == 20


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("how", "jobs"), [("interrupt", 1), ("interrupt", 2), ("kill", 2)])
def test_stopping_leaves_a_log_that_plots_and_no_worker(cs294, how, jobs):
    command = [*CS294, "train", "Acrobot-v1", "-n", "9999", "-e", "2", "--jobs", str(jobs)]
    with open("err", "w") as err:
        process = subprocess.Popen(
            command,
            stderr=err,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        wait_for(
            lambda: sum(p.stat().st_size > 300 for p in Path().glob("data/*/*/log.txt")) == jobs
        )
        workers = psutil.Process(process.pid).children(recursive=True)
        if how == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(60) == 130
            assert "Traceback" not in Path("err").read_text()
        wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 30)
    finally:
        process.kill()
        process.wait()
    assert cs294("plot data --output a.png").code == 0
    assert np.isfinite(logs()[0].to_numpy()).all()
