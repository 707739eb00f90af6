"""The homework's batch: whole episodes, played side by side."""

import math
import sys
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hw_utils.course.program import why_slow
from hw_utils.envs.in_graph import IN_GRAPH
from hw_utils.envs.tasks import Task, find_task
from hw_utils.training.graph_lanes import GraphLanes
from hw_utils.training.lanes import Act, Lanes, Steps
from hw_utils.training.simulator_lanes import SimulatorLanes

_STEPS_A_CALL = 256


@dataclass(frozen=True)
class Batch:
    """Episodes laid end to end. `rewards` has one array for each episode."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: list[np.ndarray]
    lengths: np.ndarray
    returns: np.ndarray  # each episode's undiscounted sum


def lane_count(task: Task, batch_size: int) -> int:
    """As many lanes as the batch has episodes at the least, up to what the caches hold.

    With more, a policy that has suddenly improved would overshoot the batch many times over.
    """
    return min(batch_size // task.limit + 1, 256 if task.id in IN_GRAPH else 64)


def _whole_episodes(chunks: list[Steps]) -> Batch:
    live = np.concatenate([chunk.live for chunk in chunks])
    lane, t = np.nonzero(live.T)  # lane by lane, so that an episode's steps are adjacent
    order = t * live.shape[1] + lane

    def gather(records: list[np.ndarray]) -> np.ndarray:
        joined = np.concatenate(records)
        return joined.reshape(live.size, *joined.shape[2:]).take(order, axis=0)

    rewards = gather([chunk.rewards for chunk in chunks]).astype(np.float64)
    ends = gather([chunk.terminated | chunk.truncated for chunk in chunks])
    edges = np.concatenate([[0], np.flatnonzero(ends) + 1])
    return Batch(
        gather([chunk.observations for chunk in chunks]),
        gather([chunk.actions for chunk in chunks]),
        [rewards[start:end] for start, end in pairwise(edges.tolist())],
        np.diff(edges),
        np.add.reduceat(rewards, edges[:-1]),
    )


class Collector:
    """Plays `act` on a task, in the fastest way that `act` allows."""

    def __init__(self, task: Task, act: Act, count: int, threads: int = 1) -> None:
        self._task, self._note = task, ""
        self.lanes = self._fastest_lanes(act, count, threads)
        self.reset(0)

    def _fastest_lanes(self, act: Act, count: int, threads: int) -> Lanes:
        if self._task.id in IN_GRAPH:
            try:
                return GraphLanes(self._task, act, count, min(self._task.limit, _STEPS_A_CALL))
            except Exception as error:
                self._note = why_slow("The sampler", error)
        lanes = SimulatorLanes(self._task, act, count, _STEPS_A_CALL, threads)
        try:
            lanes.compile()
        except Exception as error:
            self._note = why_slow("The sampler", error)
        return lanes

    def reset(self, seed: int) -> None:
        self.lanes.reset(np.random.default_rng(seed))
        self._reserve = self._task.limit

    def episodes(self, batch_size: int) -> Batch:
        """Whole episodes, with more than `batch_size` steps in all.

        Every episode that starts is finished and kept: dropping the unfinished ones would favour
        the short. To stop near the mark, each running episode reserves its expected length.
        """
        chunks, room, unfinished = [], batch_size, False
        while room >= 0 or unfinished:
            steps, room = self.lanes.step(room, self._reserve)
            chunks.append(steps)
            unfinished = (steps.live[-1] & ~steps.terminated[-1] & ~steps.truncated[-1]).any()
        if self._note:  # only now is it known to be slow, and not broken
            print(self._note, file=sys.stderr)
            self._note = ""
        batch = _whole_episodes(chunks)
        # An episode caught while running is a long one, so weight each length by itself. The
        # last to finish are longer still, and the policy is improving: go halfway to the longest.
        lengths = batch.lengths
        self._reserve = math.ceil((lengths @ lengths / lengths.sum() + lengths.max()) / 2)
        return batch


def make_collector(env_name: str, act: Act, batch_size: int = 1000) -> Collector:
    """A collector for `act(observations, seed)`, with lanes to suit batches of this size."""
    task = find_task(env_name)
    return Collector(task, act, lane_count(task, batch_size))
