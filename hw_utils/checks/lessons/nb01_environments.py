"""Checks for notebook 01: the episode loop and the time limit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from hw_utils.checks.common import FOUR_VALUES
from hw_utils.checks.exercise import VALUE, AnyOf, Case, Exercise, Fact, Mistake, Rng, Seen


class Corridor(gym.Env[Any, Any]):
    """Pays the given rewards in turn, and keeps a record. The observation counts the steps."""

    def __init__(self, rewards: list[float], ending: str) -> None:
        self.observation_space = self.action_space = gym.spaces.Discrete(10_000)
        self._rewards, self._ending = rewards, ending
        self._steps: int | None = None
        self.seeds: list[int | None] = []
        self.options: list[Any] = []
        self.actions: list[Any] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        self.seeds.append(seed)
        self.options.append(options)
        if len(self.seeds) > 20:
            raise RuntimeError("reset was called again and again")
        self._steps = 0
        return 0, {"step": 0}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise RuntimeError("step was called before reset")
        if self._steps == len(self._rewards):
            raise RuntimeError(f"step was called after the episode was {self._ending}")
        self.actions.append(action)
        self._steps += 1
        ending = self._ending if self._steps == len(self._rewards) else ""
        reward = self._rewards[self._steps - 1]
        return (
            self._steps,
            reward,
            ending == "terminated",
            ending == "truncated",
            {"step": self._steps},
        )


def _episode_cases(rng: Rng) -> list[Case]:
    def case(rewards: list[float], ending: str, seed: int, tag: str = "") -> Case:
        pays = rewards if len(rewards) < 9 else f"{len(rewards)} rewards"
        shown = f"seed={seed}, in an environment that pays {pays} and is then {ending}"
        return Case(tag, shown, env=(rewards, ending), policy=None, seed=seed)

    def draw(count: int) -> list[float]:
        return (rng.integers(-20, 20, count) / 2).tolist()

    return [
        case([1.0, 2.0, 4.0], "terminated", 7),
        case([1.0, 2.0, 4.0], "truncated", 7),
        case([0.0, *draw(4)], "terminated", int(rng.integers(1, 100))),
        case(draw(1), "truncated", 0),
        case(draw(1100), "terminated", 3, "long"),
    ]


def _observe_episode(answer: Any, case: Case) -> Seen:
    env, given = Corridor(*case.env), []

    def policy(observation: Any) -> float:
        if isinstance(observation, tuple):
            raise TypeError(f"the policy was given {observation}, not an observation")
        given.append(observation)
        return observation + 10.5

    rewards = answer(env, policy, case.seed)
    return {VALUE: rewards, "given": given, "seeds": env.seeds, "actions": env.actions}


def _episode_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    steps = np.arange(len(case.env[0]))
    yield Fact(VALUE, seen[VALUE], case.env[0])
    yield Fact("seeds given to reset", seen["seeds"], [case.seed])
    # A loop may ask for one more action than it takes.
    yield Fact(
        "observations given to the policy", seen["given"], AnyOf(steps, [*steps, len(steps)])
    )
    yield Fact("actions taken", seen["actions"], steps + 10.5)


_NO_RESET = Mistake(
    "no-reset",
    "the environment is stepped before it has been reset.",
    "Which call begins an episode, and gives its first observation?",
    raises="step was called before reset",
)
_SEED_POSITION = Mistake(
    "old-gym",
    "`reset` takes its seed by name only.",
    "Today it is `env.reset(seed=...)`.",
    raises=r"reset\(\) takes 1 positional",
)

RUN_EPISODE = Exercise(
    "run_episode",
    _episode_cases,
    _observe_episode,
    _episode_facts,
    [
        replace(FOUR_VALUES, id="four-values"),
        Mistake(
            "reset-not-unpacked",
            "the policy gets all that `reset` returned, as in the old Gym.",
            "Today `reset` returns a pair: `observation, info`.",
            raises="the policy was given",
        ),
        Mistake(
            "ignores-truncated",
            "it stops when the episode is terminated, and not when it is truncated.",
            "An episode has two ways to end. What would happen with a policy that never falls?",
            raises="after the episode was truncated",
        ),
        Mistake(
            "ignores-terminated",
            "it goes on after the episode has terminated.",
            "An episode has two ways to end, and either one is enough.",
            raises="after the episode was terminated",
        ),
        Mistake(
            "resets-in-loop",
            "it resets the environment more than once.",
            "One episode has one beginning.",
            raises="reset was called again",
        ),
        _NO_RESET,
        _SEED_POSITION,
        Mistake(
            "returns-total",
            "it returns the rewards' sum, and not the rewards.",
            "Later we weight each step by what follows it, so keep them apart.",
            gives=lambda c: sum(c.env[0]),
        ),
        Mistake(
            "drops-last-reward",
            "the last step's reward is missing.",
            "The step that ends the episode pays too. Is it kept before the loop stops?",
            gives=lambda c: c.env[0][:-1],
        ),
        Mistake(
            "stops-early",
            "it stops after the first step.",
            "Look at the loop's condition, and at how far `return` is indented.",
            gives=lambda c: c.env[0][:1],
        ),
        Mistake(
            "last-reward-only",
            "only the last reward is kept.",
            "Every step pays one. Is each added to the same list, inside the loop?",
            gives=lambda c: AnyOf(c.env[0][-1], c.env[0][-1:]),
        ),
        Mistake(
            "drops-rewards",
            "rewards that are zero, or negative, are left out.",
            "Every step has an entry, whatever it paid.",
            gives=lambda c: AnyOf([r for r in c.env[0] if r], [r for r in c.env[0] if r > 0]),
        ),
        Mistake(
            "running-total",
            "each entry is the total so far, and not that step's reward.",
            "Keep each reward as `step` gave it.",
            gives=lambda c: np.cumsum(c.env[0]),
        ),
        Mistake(
            "own-limit",
            "it stops after a number of steps of its own.",
            "Only the environment knows when the episode is over.",
            tag="long",
            when=lambda f: len(f.got) < len(f.want),
        ),
        Mistake(
            "ignores-seed",
            "`seed` does not reach the environment.",
            "The episode could not be repeated. Which call takes the seed?",
            fact="seeds .*",
            when=lambda f: len(f.fact.got) == 1,
        ),
        Mistake(
            "changes-action",
            "the environment does not get the action that the policy gave.",
            "Pass it on as it is. It need not be an integer.",
            fact="actions taken",
        ),
        Mistake(
            "ignores-policy",
            "the policy is never asked.",
            "Each action should be the policy's answer to the latest observation.",
            fact="observations .*",
            gives=lambda c: [],
        ),
        Mistake(
            "stale-observation",
            "the policy only ever sees the first observation.",
            "`step` returns the next one. Does it reach the policy on the next turn of the loop?",
            fact="observations .*",
            when=lambda f: not f.got.any(),
        ),
    ],
    [
        "Begin the episode, then repeat: ask the policy, take its action, keep the reward.",
        "`reset` returns two values and `step` five. Two of the five say that it is over.",
        "`env.reset(seed=seed)`, then a `while` loop that ends on `terminated or truncated`.",
    ],
)


def _limit_cases(rng: Rng) -> list[Case]:
    def case(max_steps: int, length: int, ending: str) -> Case:
        shown = f"max_steps={max_steps}, around an environment that is {ending} at step {length}"
        return Case(shown=shown, env=(length, ending), max_steps=max_steps)

    return [
        case(3, 9, "terminated"),
        case(5, 2, "terminated"),
        case(5, 3, "truncated"),
        case(int(rng.integers(4, 8)), 20, "terminated"),
        case(4, 4, "terminated"),
        case(1, 9, "truncated"),
    ]


def _observe_limit(answer: Any, case: Case) -> Seen:
    length, ending = case.env
    inner = Corridor([*range(1, length + 1)], ending)
    halved = gym.wrappers.TransformReward(inner, lambda reward: float(reward) / 2)
    env, episodes = answer(halved, case.max_steps), []
    count = min(length, case.max_steps)
    for seed, steps in ((7, count), (8, count), (9, max(count - 1, 1)), (10, count)):
        began = env.reset(seed=seed, options={"level": seed})
        episodes.append({"reset": began, "steps": [env.step(10 + i) for i in range(steps)]})
    del episodes[2]  # it was only there to be abandoned
    records = {"seeds": inner.seeds, "options": inner.options, "actions": inner.actions[:count]}
    return {"episodes": episodes, **records}


def _limit_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    length, ending = case.env
    steps = range(1, min(length, case.max_steps) + 1)
    terminated = [step == length and ending == "terminated" for step in steps]
    truncated = [
        step == case.max_steps or (step == length and ending == "truncated") for step in steps
    ]
    for which, episode in zip(
        ("", " in the second episode", " after an episode that was abandoned"),
        seen["episodes"],
        strict=True,
    ):
        yield Fact("what reset returned", episode["reset"], [0, {"step": 0}])
        first = episode["steps"][0]
        yield Fact("number of values from step", first and len(first), 5)
        columns = [list(column) for column in zip(*episode["steps"], strict=True)]
        yield Fact(f"terminated at each step{which}", columns[2], terminated)
        yield Fact(f"truncated at each step{which}", columns[3], truncated)
        yield Fact("observations and rewards", columns[:2], [steps, [step / 2 for step in steps]])
        yield Fact("infos", columns[4], [{"step": step} for step in steps])
    yield Fact("seeds given to the inner reset", seen["seeds"], [7, 8, 9, 10])
    yield Fact("options given to the inner reset", seen["options"][0], {"level": 7})
    yield Fact("actions given to the inner step", seen["actions"], [step + 9 for step in steps])


STEP_LIMIT = Exercise(
    "StepLimit",
    _limit_cases,
    _observe_limit,
    _limit_facts,
    [
        Mistake(
            "inner-not-reset",
            "the inner environment is never reset.",
            "A wrapper passes each call on to `self.env`.",
            raises="step was called before reset",
        ),
        _SEED_POSITION,
        Mistake(
            "calls-itself",
            "a method calls itself, and not the inner environment's.",
            "The wrapped environment is `self.env`.",
            raises="^RecursionError",
        ),
        Mistake(
            "no-return",
            "one of its methods returns None.",
            "Both `reset` and `step` hand back what the inner environment gave.",
            fact="what reset returned|number of values .*",
            when=lambda f: f.fact.got is None,
        ),
        Mistake(
            "old-gym",
            "`reset` returns the observation alone, as in the old Gym.",
            "Today it returns a pair: `observation, info`.",
            fact="what reset returned",
            gives=lambda c: 0,
        ),
        Mistake(
            "old-gym",
            "`step` returns four values, as in the old Gym.",
            "Today's are `observation, reward, terminated, truncated, info`.",
            fact="number of values .*",
            gives=lambda c: 4,
        ),
        Mistake(
            "limit-terminates",
            "running out of time is reported as `terminated`.",
            "That would tell a learner that the state has no future. Which flag is for time?",
            fact="terminated at each step",
            when=lambda f: f.got[-1] and not f.want[-1],
        ),
        Mistake(
            "hides-ending",
            "the inner environment's own ending is lost.",
            "Your limit adds one more way to end. It takes none away.",
            fact="(terminated|truncated) at each step",
            when=lambda f: (
                not f.got.any()
                and (f.case.env[0] < f.case.max_steps or "terminated" in f.fact.label)
            ),
        ),
        Mistake(
            "limit-early",
            "it truncates too early.",
            "What is your count, right after the first step?",
            fact="truncated at each step",
            when=lambda f: f.got[:-1].any() and f.got[-1],
        ),
        Mistake(
            "limit-missed",
            "the step that reaches the limit is not truncated.",
            "What is your count on that step? The flag is set whatever else happens on it.",
            fact="truncated at each step",
            when=lambda f: not f.got.any(),
        ),
        Mistake(
            "count-not-reset",
            "the count runs on from one episode into the next.",
            "Where does a new episode begin?",
            fact="truncated .* (second episode|abandoned)",
        ),
        Mistake(
            "skips-wrappers",
            "it goes past the wrappers inside it, straight to the bare environment.",
            "`self.unwrapped` is the innermost one. The next one in is `self.env`.",
            fact="observations and rewards",
            when=lambda f: (f.got[1] == 2 * f.want[1]).all(),
        ),
        Mistake(
            "changes-more",
            "something other than `truncated` is changed or lost on the way through.",
            "Pass on the options, and hand back the observation, reward and info as they came.",
            fact="infos|options .*|observations and rewards|what reset returned",
        ),
        Mistake(
            "ignores-seed",
            "the seed does not reach the inner environment.",
            "Pass on whatever `reset` was given.",
            fact="seeds .*",
        ),
    ],
    [
        "The wrapper needs one piece of memory: how many steps this episode has had.",
        "`reset` zeroes the count, and `step` raises it. Both pass the call on to `self.env`.",
        "Unpack the inner step's five values, and change `truncated` only, from False to True.",
    ],
)

EXERCISES = [RUN_EPISODE, STEP_LIMIT]
