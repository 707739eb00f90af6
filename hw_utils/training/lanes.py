"""What the two ways of stepping many episodes at once have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from hw_utils.envs.tasks import Task
from hw_utils.errors import CourseError

Act = Callable[[Any, Any], Any]  # observations and a seed, to actions


class Steps(NamedTuple):
    """Arrays shaped (steps, lanes, ...). Only the entries where `live` is true happened."""

    observations: np.ndarray
    actions: np.ndarray  # as sampled, before clipping
    rewards: np.ndarray
    next_observations: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    live: np.ndarray


class Lanes(Protocol):
    """Each lane plays one episode after another."""

    def reset(self, rng: np.random.Generator) -> None:
        """Drop the running episodes, and draw everything from `rng` from now on."""

    def step(self, room: int = 0, reserve: int = 0) -> tuple[Steps, int]:
        """Step every lane a fixed number of times, or until none is running.

        A lane starts an episode while `room` is not negative, and takes `reserve` steps out of it.
        When the episode ends, its true length replaces that guess. Returns the room that is left.
        With no reserve, no account is kept, and lanes never rest.
        """


def act_specs(task: Task, count: int) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([count, task.ob_dim]), tf.TensorSpec([2], tf.int32)]


def checked(act: Act, task: Task, count: int) -> Act:
    """`act`, held to one action for each lane, of the type that the course stores."""
    shape = [count] if task.discrete else [count, task.ac_dim]

    def checked_act(observations: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        actions = tf.convert_to_tensor(act(observations, seed))
        if not actions.shape.is_compatible_with(shape):
            raise CourseError(
                f"For {count} observations the sampler gave actions shaped {actions.shape}, "
                f"not {tuple(shape)}. `cs294 check` says why."
            )
        return tf.ensure_shape(tf.cast(actions, tf.int32 if task.discrete else tf.float32), shape)

    return checked_act


def draw_seeds(rng: np.random.Generator, steps: int) -> np.ndarray:
    return rng.integers(2**31, size=(steps, 2), dtype=np.int32)
