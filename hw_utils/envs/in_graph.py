"""The environments that are also written in TensorFlow ops, so that a rollout compiles whole."""

import pkgutil
from typing import Any, Protocol

import numpy as np

IN_GRAPH = {
    "CartPole-v0": "hw_utils.envs.cartpole:CartPole",
    "CartPole-v1": "hw_utils.envs.cartpole:CartPole",
}


class GraphEnv(Protocol):
    """Rules without state of their own. States are a float32 tensor with a row for each lane."""

    def starts(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray: ...

    def observe(self, states: Any) -> Any: ...

    def step(self, states: Any, actions: Any) -> tuple[Any, ...]: ...


def make_graph_env(env_id: str) -> GraphEnv:
    env: GraphEnv = pkgutil.resolve_name(IN_GRAPH[env_id])()
    return env
