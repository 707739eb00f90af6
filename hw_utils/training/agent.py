"""Wires the notebooks' definitions into an agent, and runs their training loop."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from hw_utils.course.program import Program, first_line, own_line
from hw_utils.envs.tasks import Task
from hw_utils.errors import CourseError, Diverged
from hw_utils.training.collector import Batch, Collector, lane_count
from hw_utils.training.settings import Settings


class Agent:
    """Networks, optimisers and a collector, kept from run to run so that they compile once."""

    def __init__(
        self, program: Program, task: Task, n_layers: int, size: int, lanes: int, threads: int
    ) -> None:
        self._code, self._task, self._sizes = program.run(), task, (n_layers, size)
        self._networks = self._new_networks()
        self._optimizers = [keras.optimizers.Adam() for _ in self._networks]
        for optimizer, network in zip(self._optimizers, self._networks, strict=True):
            optimizer.build(network.trainable_variables)
        self.policy = self._networks[0]
        self.act = partial(self._code["act"], self.policy)
        self.collector = Collector(task, self.act, lanes, threads)

    def _new_networks(self) -> list[Any]:
        task, code = self._task, self._code
        networks = [code["make_policy"](task.ob_dim, task.ac_dim, task.discrete, *self._sizes)]
        if "subtract_baseline" in code:
            networks.append(code["build_mlp"](task.ob_dim, 1, *self._sizes))
        for network in networks:
            network(tf.zeros([2, task.ob_dim]))  # a subclassed model builds on its first call
        return networks

    def start(self, settings: Settings) -> Iterator[tuple[Batch, Any]]:
        """Forget everything, and return the notebook's loop."""
        keras.utils.set_random_seed(settings.seed)
        for network, fresh in zip(self._networks, self._new_networks(), strict=True):
            network.set_weights(fresh.get_weights())
        for optimizer in self._optimizers:
            optimizer.set_weights([np.zeros(v.shape, v.dtype) for v in optimizer.variables])
            optimizer.learning_rate = settings.learning_rate
        self.collector.reset(settings.seed)
        baseline = None
        if settings.nn_baseline:
            baseline = partial(
                self._code["subtract_baseline"], self._networks[1], self._optimizers[1]
            )
        loop = self._code["policy_gradient"]
        return iter(loop(self.collector, self.policy, self._optimizers[0], settings, baseline))


_agent = lru_cache(maxsize=4)(Agent)


def agent_for(program: Program, settings: Settings, threads: int = 1) -> Agent:
    task = settings.task
    lanes = lane_count(task, settings.batch_size)
    try:
        return _agent(program, task, settings.n_layers, settings.size, lanes, threads)
    except Exception as error:
        raise _explained(error, "before the first iteration") from error


def _explained(error: Exception, when: str) -> CourseError:
    if isinstance(error, CourseError):
        return error
    if isinstance(error, FloatingPointError):
        return Diverged(
            f"Training stopped {when}: {error}. "
            "Run `cs294 check`, and if everything passes, try a smaller learning rate."
        )
    line = own_line(error)
    advice = f"\n  {line}\n`cs294 check` may name the mistake." if line else ""
    return CourseError(f"Training stopped {when}. {first_line(error)}{advice}")


def iterations(agent: Agent, settings: Settings) -> Iterator[Batch]:
    """Each iteration's batch. A batch whose loss is not finite is the last."""
    done = 0
    try:
        for batch, loss in agent.start(settings):
            yield batch
            if loss is None:
                raise CourseError("update_policy returned nothing. It should return the loss.")
            if not np.isfinite(loss).all():
                raise FloatingPointError(f"the loss is {'NaN' if np.isnan(loss).any() else loss}")
            done += 1
    except Exception as error:
        raise _explained(error, f"at iteration {done} of seed {settings.seed}") from error
