"""Batches: whole episodes, fairly drawn, of about the size asked for."""

from functools import cache

import gymnasium as gym
import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from hw_utils import compiled, make_collector
from tests.helpers import solution


class ShortOrLong(gym.Env):
    """Lasts 2 or 50 steps, as a coin decides. Observes its length and its clock."""

    observation_space = gym.spaces.Box(0, 50, (2,))
    action_space = gym.spaces.Box(-1, 1, (1, 2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.float32([self.np_random.choice([2, 50]), 0])
        return self.state, {}

    def step(self, action):
        assert action in self.action_space
        self.state[1] += 1
        return self.state, action[0, 0], self.state[1] == self.state[0], False, {}


gym.register("ShortOrLong-v0", ShortOrLong, max_episode_steps=60)


def wide(observations, seed):
    return 3 * tf.random.stateless_normal(observations.shape, seed)


def coin(observations, seed):
    return tf.random.stateless_categorical(tf.zeros_like(observations[:, :2]), 1, seed)[:, 0]


@cache
def collector(env_id):
    return make_collector(env_id, coin if "Cart" in env_id else wide, 600)


@given(st.sampled_from(["ShortOrLong-v0", "CartPole-v0"]), st.integers(1, 3000), st.integers(0, 99))
def test_a_batch_is_whole_episodes_with_a_little_more_than_was_asked(env_id, size, seed):
    collector(env_id).reset(seed)
    for _ in range(3):
        batch = collector(env_id).episodes(size)
        assert size < batch.lengths.sum() <= size + 200
        assert len(batch.observations) == len(batch.actions) == sum(map(len, batch.rewards))
        assert np.allclose(batch.returns, [rewards.sum() for rewards in batch.rewards])
        if env_id == "ShortOrLong-v0":
            clocks = [[length, t] for length in batch.lengths for t in range(length)]
            assert batch.observations.tolist() == clocks


def test_batches_do_not_favour_short_episodes():
    # Eleven lanes and 600 steps: dropping the unfinished episodes would give a share near 0.35.
    collector("ShortOrLong-v0").reset(0)
    lengths = np.concatenate(
        [collector("ShortOrLong-v0").episodes(600).lengths for _ in range(120)]
    )
    assert np.mean(lengths == 50) == pytest.approx(0.5, abs=4 * 0.5 / len(lengths) ** 0.5)


def test_compiled_batches_have_the_lengths_of_episodes_played_one_at_a_time():
    collector("CartPole-v0").reset(0)
    ours = np.concatenate([collector("CartPole-v0").episodes(100).lengths for _ in range(1500)])
    env, theirs = gym.make("CartPole-v1"), np.ones(6000)
    env.action_space.seed(0)
    for episode in range(len(theirs)):
        env.reset(seed=episode)
        while not env.step(env.action_space.sample())[2]:
            theirs[episode] += 1
    error = np.hypot(ours.std() / len(ours) ** 0.5, theirs.std() / len(theirs) ** 0.5)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=4 * error)


def test_the_stored_action_is_the_sampled_one_and_the_environment_gets_it_clipped():
    batch = collector("ShortOrLong-v0").episodes(300)
    assert abs(batch.actions).max() > 2
    assert np.concatenate(batch.rewards).tolist() == batch.actions[:, 0].clip(-1, 1).tolist()


@pytest.mark.parametrize("env_id", ["ShortOrLong-v0", "CartPole-v0"])
def test_the_primitive_steps_every_lane_and_carries_episodes_over(env_id):
    collector(env_id).reset(0)
    calls = [collector(env_id).lanes.step()[0] for _ in range(2)]
    collector(env_id).reset(0)
    steps = type(calls[0])(*map(np.concatenate, zip(*calls, strict=True)))
    assert steps.live.all() and steps.terminated.any()
    going = ~(steps.terminated | steps.truncated)[:-1]
    assert (steps.next_observations[:-1][going] == steps.observations[1:][going]).all()
    assert (steps.next_observations[:-1][~going] != steps.observations[1:][~going]).any(-1).all()


@pytest.mark.parametrize("env_id", ["CartPole-v0", "Acrobot-v1"])
def test_the_sampler_is_traced_once_whatever_the_batchs_length(env_id):
    traces = []

    def act(observations, seed):
        traces.append(tf.executing_eagerly())
        return coin(observations, seed)

    made = make_collector(env_id, act)
    assert len({made.episodes(size).lengths.sum() for size in (10, 700, 2000)}) == 3
    assert traces == [False]


def test_an_update_is_traced_once_whatever_the_batchs_length():
    traces = []

    def total(values):
        traces.append(values.shape)
        return tf.reduce_sum(values)

    assert [compiled(total)(np.ones(size)) for size in (1, 5, 9)] == [1, 5, 9]
    assert len(traces) == 1


def test_a_long_batch_is_split_and_gives_the_same_single_step(monkeypatch):
    rng, update, results = np.random.default_rng(0), solution("update_policy"), []
    batch = rng.normal(size=(1001, 3)), rng.normal(size=(1001, 2)), rng.normal(size=1001)
    for rows in (2000, 300):
        monkeypatch.setattr("hw_utils.training.graphs.MOST_ROWS", rows)
        keras.utils.set_random_seed(0)
        policy, optimizer = solution("GaussianPolicy")(3, 2, 1, 4), keras.optimizers.SGD(1.0)
        loss = compiled(update)(policy, optimizer, *batch)
        results.append(np.concatenate([[loss], *map(np.ravel, policy.get_weights())]))
        assert optimizer.iterations == 1
    assert np.allclose(*results, atol=1e-5)
