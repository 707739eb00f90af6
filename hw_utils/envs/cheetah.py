"""Gymnasium's HalfCheetah-v5, on MuJoCo's own batched stepping."""

from typing import Any

import numpy as np
from mujoco.batch import Batch

from hw_utils.envs.simulators import Outcome
from hw_utils.envs.tasks import Task, make_env

CONTROL_COST = 0.1


class BatchedCheetah:
    """One Gymnasium instance lends its model and draws the starting states."""

    def __init__(self, task: Task, count: int, threads: int) -> None:
        env: Any = make_env(task.id)
        self._env = env.unwrapped
        self._batch = Batch(self._env.model, count, threads)
        self._qpos, self._qvel, self._ctrl = map(self._batch.bind, ("qpos", "qvel", "ctrl"))
        self.observations = np.zeros((count, task.ob_dim), np.float32)

    def reset(self, lane: int, seed: int) -> None:
        self.observations[lane] = self._env.reset(seed=seed)[0]
        self._batch.reset([lane], stage=0)
        self._qpos[lane], self._qvel[lane] = self._env.data.qpos, self._env.data.qvel

    def step(self, lanes: list[int], actions: np.ndarray) -> list[Outcome]:
        self._ctrl[:] = actions
        before = self._qpos[:, 0].copy()
        self._batch.step(lanes, self._env.frame_skip)
        speed = (self._qpos[:, 0] - before) / self._env.dt
        rewards = speed - CONTROL_COST * np.square(self._ctrl).sum(axis=1)
        np.concatenate([self._qpos[:, 1:], self._qvel], axis=1, out=self.observations)
        return [(reward, False, False) for reward in rewards[lanes].tolist()]
