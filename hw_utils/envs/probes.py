"""Tiny environments that each ask one thing of an agent. The best return of each is 1."""

from typing import Any

import gymnasium as gym
import numpy as np


class _Probe(gym.Env[np.ndarray, Any]):
    """An observation is a signal of -1, 0 or 1, and the number of steps taken."""

    length = 1
    signals: tuple[int, ...] = (0,)

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(-3, 3, (2,), np.float32)
        self.action_space = gym.spaces.Discrete(3)

    def pay(self, signal: int, first_action: Any) -> float:
        raise NotImplementedError

    def _observe(self) -> np.ndarray:
        return np.array([self._signal, len(self._taken)], np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._signal = self.signals[self.np_random.integers(len(self.signals))]
        self._taken: list[Any] = []
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self._taken.append(action)
        done = len(self._taken) == self.length
        reward = self.pay(self._signal, self._taken[0]) if done else 0.0
        return self._observe(), reward, done, False, {}


class Bandit(_Probe):
    """One step, and the middle action pays."""

    def pay(self, signal: int, first_action: Any) -> float:
        return float(first_action == 1)


class Signal(_Probe):
    """One step, and the observation says which action pays."""

    signals = (-1, 1)

    def pay(self, signal: int, first_action: Any) -> float:
        return float(first_action == signal + 1)


class Delay(Signal):
    """The first action decides the reward, which comes two steps later."""

    length = 3


class Target(_Probe):
    """One continuous action, paid for being near the signal: it must aim, and narrow its noise."""

    signals = (-1, 1)

    def __init__(self) -> None:
        super().__init__()
        self.action_space = gym.spaces.Box(-3, 3, (2,), np.float32)

    def pay(self, signal: int, first_action: Any) -> float:
        return 1 - float(np.mean(np.square(first_action - [signal, 0.5])))
