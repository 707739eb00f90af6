"""Checks for notebook 04: sampling, log-probability and entropy of a categorical policy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import entr, log_softmax, softmax

from hw_utils.checks.exercise import VALUE, AnyOf, Case, Exercise, Fact, Mistake, Rng, Seen
from hw_utils.checks.formulas import numbers, tensor_formula, tensors
from hw_utils.checks.sampling import (
    SEED_MISTAKES,
    SEEDS,
    compile_sampler,
    new_seed,
    observe_sampler,
    seed_facts,
    shape_facts,
)

# By Hoeffding's bound, a right share strays this far less than once in 10^9.
_DRAWS, _TOLERANCE = 2000, 0.075
_SHARES = "share of each action, for each of the two rows"
_LARGE = np.array([[500.0, 1000, 0], [-1000, -2000, -500]])
_EXAMPLE = Case(logits=[[0.0, 1, 2], [2, 0, 0]], seed=[1, 2])


def _sample_cases(rng: Rng) -> list[Case]:
    def many(first: Any, second: Any) -> Case:
        shown = f"{_DRAWS} draws each from the logits {first} and {second}"
        return Case(shown=shown, logits=np.tile([first, second], (_DRAWS, 1)), seed=new_seed(rng))

    # Against many rivals, the winner's share depends strongly on the shape of the noise.
    rivals = [rng.permutation([top, *[0.0] * 7]).tolist() for top in (2.0, 3.0)]
    equal = Case(
        SEEDS, "100 rows of three equal logits", logits=np.zeros((100, 3)), seed=new_seed(rng)
    )
    return [
        _EXAMPLE,
        many([0.5, 1.0, 2.5], [2.0, -1.0, 0.5]),
        many(*rivals),
        equal,
        Case("one", logits=numbers(rng, 1, 4), seed=new_seed(rng)),
        Case("large", logits=_LARGE, seed=new_seed(rng)),
    ]


def _observe_sample(answer: Any, case: Case) -> Seen:
    seen = observe_sampler(answer, case)
    if len(case.logits) == 2 * _DRAWS and len(np.unique(seen[VALUE])) <= 2:
        # Greedy, or the same noise in each row? Only the second varies with the seed.
        tosses = (Case(logits=np.zeros((2, 8)), seed=[seed, seed]) for seed in range(8))
        seen["tosses"] = [answer(*tensors(toss).values()) for toss in tosses]
    return seen


def _sample_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    count, n_actions = np.shape(case.logits)
    yield from shape_facts(seen, (count,))
    samples = np.array(seen[VALUE])
    yield Fact("the actions are integers", samples.dtype.kind == "i", True)
    yield Fact("actions out of range", samples[(samples < 0) | (samples >= n_actions)], [])
    if count == 2 * _DRAWS:
        shares = np.eye(n_actions)[samples].reshape(_DRAWS, 2, -1).mean(axis=0)
        yield Fact(_SHARES, shares.round(2), _shares(case, lambda x: x).round(2), _TOLERANCE + 0.01)
    if case.tag == "large":
        yield Fact(VALUE, samples, np.argmax(case.logits, axis=1))
    yield from seed_facts(case, seen)


def _shares(case: Case, change: Callable[[np.ndarray], Any]) -> np.ndarray:
    return softmax(change(case.logits[:2]), axis=1)


def _noisy_winners(case: Case) -> AnyOf:
    """The shares that come from adding some other noise than Gumbel's."""
    rng, shape = np.random.default_rng(0), (20_000, *case.logits[:2].shape)
    noises = [-rng.gumbel(size=shape), rng.normal(size=shape), rng.random(shape)]
    noises += [rng.exponential(size=shape), -rng.exponential(size=shape)]
    winners = [np.argmax(case.logits[:2] + noise, axis=2) for noise in noises]
    return AnyOf(*(np.eye(shape[2])[winner].mean(axis=0) for winner in winners))


def _first_hits(case: Case) -> np.ndarray:
    cumulative = _shares(case, lambda x: x).cumsum(axis=1)
    misses = np.cumprod(np.pad(1 - cumulative[:, :-1], [(0, 0), (1, 0)], constant_values=1), axis=1)
    return cumulative * misses


_FIRST_ROW = "It would work for one observation only. Each row of logits needs its own draw."

SAMPLE = Exercise(
    "sample_categorical",
    _sample_cases,
    _observe_sample,
    _sample_facts,
    [
        *SEED_MISTAKES,
        Mistake(
            "column",
            "it returns a column, shaped (N, 1), and not a vector, shaped (N,).",
            "The sampler leaves an axis for several draws from each row. You asked for one.",
            lambda c: (len(c.logits), 1),
            "shape",
        ),
        Mistake(
            "first-row-only",
            "it keeps the first row's sample only.",
            _FIRST_ROW,
            lambda c: AnyOf((1,), ()),
            "shape",
            when=lambda f: not f.case.tag,
        ),
        Mistake(
            "wrong-axis",
            "it picks a winner for each action, and not for each row.",
            "Rows are observations, and columns are actions. Which axis is the choice over?",
            lambda c: np.shape(c.logits)[1:],
            "shape",
        ),
        Mistake(
            "too-many-draws",
            "it returns several numbers for each row.",
            "An action is one index, and each row needs one.",
            fact="shape",
            when=lambda f: len(f.got) == 2 and f.got[0] == f.want[0],
        ),
        Mistake(
            "float-actions",
            "the actions are not integers.",
            "An action is an index.",
            fact="the actions are integers",
        ),
        Mistake(
            "out-of-range",
            "some actions do not exist.",
            "With A actions, the indices run from 0 to A - 1.",
            fact="actions out of range",
            when=lambda f: not f.case.tag,
        ),
        Mistake(
            "greedy",
            "it always takes the most likely action.",
            "An agent that never tries the others cannot find out that they are better.",
            lambda c: _shares(c, lambda x: 100 * x),
            _SHARES,
            when=lambda f: np.ptp(f.seen["tosses"]) == 0,
        ),
        Mistake(
            "shared-noise",
            "rows with the same logits all get the same action.",
            "Each row needs noise of its own. What shape did you draw?",
            fact=_SHARES,
            when=lambda f: f.got.max(axis=1).min() == 1,
        ),
        Mistake(
            "probabilities-as-logits",
            "probabilities are used where logits are expected, so the choice is nearly uniform.",
            "The softmax is applied twice. What does your sampling function take?",
            lambda c: _shares(c, lambda x: softmax(x, axis=1)),
            _SHARES,
        ),
        Mistake(
            "first-row-only",
            "every action is drawn from the first row's logits.",
            _FIRST_ROW,
            lambda c: _shares(c, lambda x: x[[0, 0]]),
            _SHARES,
        ),
        Mistake(
            "flipped-sign",
            "the lowest logit is the most likely.",
            "A larger logit should mean a likelier action.",
            lambda c: _shares(c, np.negative),
            _SHARES,
        ),
        Mistake(
            "ignores-logits",
            "every action is equally likely, whatever the logits.",
            "Each action's share should be the softmax of its logit.",
            lambda c: _shares(c, np.zeros_like),
            _SHARES,
        ),
        Mistake(
            "wrong-axis",
            "the logits are normalised down the batch, and not along each row.",
            "Rows are observations, and columns are actions. Which must sum to one?",
            lambda c: _shares(c, lambda x: log_softmax(x, axis=0)),
            _SHARES,
        ),
        Mistake(
            "draw-for-each-action",
            "each cumulative probability is compared with a draw of its own.",
            "One uniform number for each row decides which interval it falls in.",
            _first_hits,
            _SHARES,
        ),
        Mistake(
            "wrong-noise",
            "it adds noise to the logits, but not Gumbel noise.",
            "Only that noise gives the softmax. Count the logarithms and the minus signs.",
            _noisy_winners,
            _SHARES,
        ),
        Mistake(
            "overflow",
            "it fails on large logits.",
            "The exponential of 1000 is infinite in float32. Can you stay with the logits?",
            fact="value|actions out of range",
            tag="large",
            when=lambda f: f.fact.got is not None,
        ),
    ],
    [
        "You need one draw for each row, with the softmax's probabilities, decided by `seed`.",
        "TensorFlow has a sampler that takes logits as they are. Print the shape of its result.",
        "Look up `tf.random.stateless_categorical(logits, num_samples, seed)`.",
    ],
    lambda answer: compile_sampler(answer, _EXAMPLE),
)


def _picked(table: Any, case: Case) -> np.ndarray:
    return np.asarray(table)[np.arange(len(case.actions)), case.actions]


def _log_probs(case: Case) -> np.ndarray:
    return log_softmax(np.array(case.logits), axis=1)


def _probs(case: Case) -> np.ndarray:
    return np.exp(_log_probs(case))


def _logit_cases(rng: Rng) -> list[Case]:
    return [
        Case(logits=_EXAMPLE.logits),
        Case(logits=numbers(rng, 4, 3, scale=3)),
        Case(logits=numbers(rng, 3, 5, scale=3)),
        Case("one", logits=numbers(rng, 1, 2)),
        Case("large", logits=_LARGE),
    ]


def _log_prob_cases(rng: Rng) -> list[Case]:
    actions = [[2, 1], rng.permutation([0, 1, 2, 1]), rng.permutation([0, 2, 3]), [1], [2, 0]]
    return [case.but(actions=a) for case, a in zip(_logit_cases(rng), actions, strict=True)]


_WRONG_AXIS = "Rows are observations, and columns are actions. Which must sum to one?"

LOG_PROB = tensor_formula(
    "categorical_log_prob",
    lambda c: _picked(_log_probs(c), c),
    _log_prob_cases,
    ["logits"],
    [
        Mistake(
            "cross-entropy",
            "the sign is flipped: this is the cross-entropy.",
            "A probability is at most 1. Can its logarithm be positive?",
            lambda c: -_picked(_log_probs(c), c),
        ),
        Mistake(
            "probability",
            "it returns the probability, and not its logarithm.",
            "The policy gradient differentiates the logarithm.",
            lambda c: _picked(_probs(c), c),
        ),
        Mistake(
            "not-normalised",
            "it returns the action's logit.",
            "A logit is a log-probability only up to a constant. Which one makes the row sum to 1?",
            lambda c: _picked(c.logits, c),
        ),
        Mistake(
            "wrong-axis",
            "the softmax runs down the batch, or over all of it, and not along each row.",
            _WRONG_AXIS,
            lambda c: AnyOf(*(_picked(log_softmax(c.logits, axis=a), c) for a in (0, None))),
        ),
        Mistake(
            "softmax-twice",
            "the softmax is applied twice.",
            "A function that takes logits applies it by itself.",
            lambda c: _picked(log_softmax(_probs(c), axis=1), c),
        ),
        Mistake(
            "mean-over-actions",
            "the result is divided by the number of actions.",
            "After a one-hot mask, one term in each row is left. Do you want a mean of the row?",
            lambda c: _picked(_log_probs(c), c) / np.shape(c.logits)[1],
        ),
        Mistake(
            "all-actions",
            "it returns every action's log-probability.",
            "Each row needs only that of the action that was taken.",
            lambda c: AnyOf(_log_probs(c), _log_probs(c) * np.eye(len(c.logits[0]))[c.actions]),
        ),
        Mistake(
            "gather-every-row",
            "each row is paired with every row's action.",
            "Row i goes with action i only. See `batch_dims` in `tf.gather`.",
            lambda c: _log_probs(c)[:, c.actions],
        ),
        Mistake(
            "gather-rows",
            "the actions are used to pick rows, and not columns.",
            "Row i goes with action i. See `batch_dims` in `tf.gather`.",
            raises=r"indices\[\d+\] = 2 is not in \[0, 2\)",
        ),
        Mistake(
            "first-row-only",
            "every action is looked up in the first row.",
            "Row i goes with action i.",
            lambda c: _log_probs(c)[0, c.actions],
        ),
        Mistake(
            "log-of-softmax",
            "on large logits the probability under- or overflows before its logarithm is taken.",
            "An epsilon only hides that. Work with logarithms throughout.",
            fact="value|gradient .*",
            tag="large",
        ),
    ],
    [
        "Turn each row of logits into log-probabilities, then pick one entry from each row.",
        "Do not call `log` on a softmax. A one-hot mask or a gather does the picking.",
        "Look up `tf.nn.log_softmax`, and `tf.one_hot` or `tf.gather(..., batch_dims=1)`.",
    ],
)


def _entropy(case: Case) -> np.ndarray:
    return entr(_probs(case)).sum(axis=1)


ENTROPY = tensor_formula(
    "categorical_entropy",
    _entropy,
    _logit_cases,
    ["logits"],
    [
        Mistake(
            "flipped-sign",
            "the sign is flipped.",
            "Log-probabilities are negative, and entropy never is.",
            lambda c: -_entropy(c),
        ),
        Mistake(
            "mean-over-actions",
            "it takes a mean over the actions, and not a sum.",
            "The probabilities are already the weights of an average.",
            lambda c: _entropy(c) / np.shape(c.logits)[1],
        ),
        Mistake(
            "unweighted",
            "the log-probabilities are not weighted by the probabilities.",
            "Entropy is the surprise that you expect, so likely actions count for more.",
            lambda c: AnyOf(-_log_probs(c).sum(axis=1), -_log_probs(c).mean(axis=1)),
        ),
        Mistake(
            "not-normalised",
            "the logits stand in for the probabilities, or for their logarithms.",
            "A logit is a log-probability only up to a constant.",
            lambda c: AnyOf(*(-(t * c.logits).sum(axis=1) for t in (_probs(c), _log_probs(c)))),
        ),
        Mistake(
            "softmax-twice",
            "the softmax is applied twice.",
            "A function that takes logits applies it by itself.",
            lambda c: AnyOf(
                _entropy(c.but(logits=_probs(c))),
                -(_probs(c) * log_softmax(_probs(c), axis=1)).sum(axis=1),
            ),
        ),
        Mistake(
            "bits",
            "it is in bits.",
            "We use the natural logarithm throughout.",
            lambda c: _entropy(c) / np.log(2),
        ),
        Mistake(
            "wrong-axis",
            "the softmax or the sum runs down the batch, and not along each row.",
            _WRONG_AXIS,
            lambda c: AnyOf(
                entr(_probs(c)).sum(axis=0),
                *(entr(softmax(c.logits, axis=a)).sum(axis=1) for a in (0, None)),
            ),
        ),
        Mistake(
            "not-summed",
            "the terms are not added up.",
            "Each row has one entropy.",
            lambda c: entr(_probs(c)),
        ),
        Mistake(
            "log-of-softmax",
            "on large logits a probability under- or overflows, and NaN follows.",
            "Zero times minus infinity is NaN. Take the log-probabilities straight from the "
            "logits.",
            fact="value|gradient .*",
            tag="large",
            when=lambda f: f.not_finite,
        ),
    ],
    [
        "You need each row's probabilities, and their logarithms.",
        "Get both from the logits, multiply, and add along the actions' axis.",
        "Look up `tf.nn.softmax`, `tf.nn.log_softmax` and `tf.reduce_sum(..., axis=...)`.",
    ],
)

EXERCISES = [SAMPLE, LOG_PROB, ENTROPY]
