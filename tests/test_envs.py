"""Our simulators, held to Gymnasium's step by step."""

import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.envs.box2d import lunar_lander
from gymnasium.utils.env_checker import check_env

from hw_utils import make_collector
from hw_utils.envs import LANDER
from hw_utils.envs.simulators import GymnasiumSimulator, make_simulator
from hw_utils.envs.tasks import find_task

pytestmark = pytest.mark.filterwarnings("ignore")


def mixed_skill(observations, seed):
    """Balances when the cart is left of centre, so episodes end in each of the three ways."""
    noise = tf.random.stateless_normal(tf.shape(observations)[:1], seed)
    lean = tf.linalg.matvec(observations, [0.0, 0.0, 10.0, 2.0])
    return tf.cast(lean + noise * 1.5 + 0.2 > 0, tf.int32)


def steady(observations, seed):
    return tf.cast(tf.linalg.matvec(observations, [0.1, 0.5, 10.0, 2.0]) > 0, tf.int32)


@pytest.mark.parametrize("env_id", ["CartPole-v0", "CartPole-v1"])
def test_cartpole_in_tensorflow_is_gymnasiums(env_id):
    env, endings = gym.make(env_id), set()
    for act in (mixed_skill, steady, lambda observations, seed: tf.ones(len(observations))):
        batch = make_collector(env_id, act, 3000).episodes(3000)
        edges = np.cumsum(batch.lengths)[:-1]
        episodes = (
            np.split(batch.observations, edges),
            np.split(batch.actions, edges),
            batch.rewards,
        )
        for states, actions, rewards in zip(*episodes, strict=True):
            env.reset()
            assert abs(states[0]).max() <= 0.05
            for t, action in enumerate(actions):
                env.unwrapped.state = states[t].astype(float)
                after, reward, terminated, truncated, _ = env.step(action)
                assert reward == rewards[t]
                assert (terminated or truncated) == (t == len(actions) - 1)
                assert t == len(actions) - 1 or np.allclose(after, states[t + 1], atol=1e-5)
            endings.add("time" if truncated else "track" if abs(after[0]) > 2.4 else "angle")
    assert endings == {"time", "track", "angle"}


@pytest.mark.parametrize("threads", [1, 2])
def test_the_batched_cheetah_is_gymnasiums(threads):
    task, rng = find_task("HalfCheetah-v5"), np.random.default_rng(0)
    ours, theirs = make_simulator(task, 3, threads), GymnasiumSimulator(task, 3)
    assert not isinstance(ours, GymnasiumSimulator)
    for step in range(120):
        for lane in range(3):
            if step % (30 + 10 * lane) == 0:
                ours.reset(lane, step + lane)
                theirs.reset(lane, step + lane)
        lanes = [0, 2] if step % 3 else [0, 1, 2]
        actions = rng.normal(size=(3, 6)).astype(np.float32)
        assert np.allclose(ours.step(lanes, actions), theirs.step(lanes, actions), atol=1e-5)
        assert np.allclose(ours.observations, theirs.observations, atol=1e-5)


def test_the_lander_is_a_gymnasium_environment():
    env = gym.make(LANDER).unwrapped
    check_env(env, skip_render_check=True)
    assert (env.action_space, env.observation_space.shape) == (gym.spaces.Discrete(6), (9,))


@pytest.mark.parametrize("seed", range(3))
def test_the_lander_flies_like_gymnasiums_continuous_one(seed):
    ours = gym.make(LANDER).unwrapped
    theirs = lunar_lander.LunarLander(continuous=True)
    for env in (ours, theirs):
        env.reset(seed=seed)
        env.np_random = np.random.default_rng(seed)  # the pad took extra draws
    for action in np.random.default_rng(seed).integers(6, size=45):
        state = ours.step(action)[0]
        throttles = np.array([0.75 if action >= 3 else -0.75, 0.75 * (action % 3 - 1)])
        expected = theirs.step(throttles)[0] * [1, 400 / 600, 1, 1, 1, 1, 1, 1]
        assert np.allclose(state[:8], expected, atol=1e-4)


def pilot(state):
    """Gymnasium's heuristic, aimed at the pad, with its throttles rounded to our actions."""
    aimed = [state[0] - state[8], 1.5 * state[1], *state[2:8]]
    action = lunar_lander.heuristic(lunar_lander.LunarLander(), aimed)
    return {0: 1, 1: 0, 2: 4, 3: 2}[action]


def shaping(s):
    return 10 * (s[6] + s[7]) - 100 * (
        np.hypot(s[0] - s[8], s[1]) + np.hypot(s[2], s[3]) + abs(s[4])
    )


def test_the_lander_pays_and_ends_as_the_homework_says():
    env, pads, endings = gym.make(LANDER), set(), set()
    for seed in range(60):
        state, done = env.reset(seed=seed)[0], False
        pads.add(round(float(state[8]), 1))
        while not done:
            action = pilot(state) if seed % 4 == 0 else 1
            after, reward, terminated, truncated, _ = env.step(action)
            done = terminated or truncated
            fuel = 0.3 * 0.875 * (action >= 3) + 0.03 * 0.75 * (action % 3 != 1)
            over_pad = abs(after[0] - after[8]) <= 0.2 and after[1] <= 0
            if env.unwrapped.game_over or abs(after[0]) >= 1:
                assert (reward, terminated) == (-100, True)
            elif over_pad and (done or after[6:8].all()):
                assert (reward, done) == (100, True)
            else:
                assert reward == pytest.approx(shaping(after) - shaping(state) - fuel, abs=1e-3)
            state = after
        endings.add(reward)
    assert pads == {round(0.2 * point - 1, 1) for point in range(1, 10)}
    assert {100, -100} <= endings


def test_the_lander_runs_out_of_time_after_1000_steps_with_resets_one():
    env = gym.make(LANDER)
    env.reset(seed=0)
    env.unwrapped.world.gravity, env.unwrapped.world.allowSleeping = (0, 0), False
    for body in env.unwrapped.drawlist:
        body.linearVelocity, body.sleepingAllowed = (0, 0), False
    assert [env.step(1)[3] for _ in range(999)] == [False] * 998 + [True]
