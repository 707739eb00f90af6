"""Checks for notebook 05: sampling and log-density of a Gaussian policy."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from hw_utils.checks.exercise import VALUE, AnyOf, Case, Exercise, Fact, Mistake, Rng, Seen
from hw_utils.checks.formulas import numbers, tensor_formula
from hw_utils.checks.sampling import (
    SEED_MISTAKES,
    SEEDS,
    compile_sampler,
    new_seed,
    observe_sampler,
    seed_facts,
    shape_facts,
)

# Each tolerance below is over 6.5 standard errors at this many draws: under 1e-10 a comparison.
_DRAWS = 5000
_SPREAD, _CENTRE = "standard deviation of the samples", "mean of the samples"
_EXAMPLE = Case(mean=[[0.0, 1], [2, 3], [4, 5]], log_std=[0.0, -1], seed=[1, 2])


def _sample_cases(rng: Rng) -> list[Case]:
    def many(mean: list[float], log_std: list[float]) -> Case:
        shown = f"{_DRAWS} draws with mean {mean} and log_std {log_std}"
        return Case(
            shown=shown,
            mean=np.tile(mean, (_DRAWS, 1)),
            log_std=np.array(log_std),
            seed=new_seed(rng),
        )

    return [
        _EXAMPLE,
        many([3.0, -2.0], [0.0, -1.0]),
        many(numbers(rng, 3, scale=5).tolist(), rng.permutation([-1.5, 0.5, 1.2]).tolist()),
        many([0.0, 0.0], [3.0, -6.0]).but(tag="wide"),
        Case(SEEDS, mean=numbers(rng, 3, 2), log_std=numbers(rng, 2), seed=new_seed(rng)),
        Case("narrow", mean=numbers(rng, 3, 2, scale=5), log_std=[-9.0, -9], seed=new_seed(rng)),
        Case("one", mean=numbers(rng, 1, 1), log_std=[0.0], seed=new_seed(rng)),
    ]


def _sample_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    yield from shape_facts(seen, np.shape(case.mean))
    samples, std = np.array(seen[VALUE]), np.exp(case.log_std)
    noise = samples - case.mean
    if len(samples) == _DRAWS:
        yield Fact(_SPREAD, samples.std(axis=0), std, 0.07 * std)
        yield Fact(_CENTRE, samples.mean(axis=0), case.mean[0], 0.1 * std)
        yield Fact("correlation between two dimensions", np.corrcoef(noise.T)[0, 1], 0, 0.1)
        yield Fact("share within one standard deviation", (abs(noise) < std).mean(), 0.683, 0.035)
    if case.tag == "narrow":
        yield Fact(VALUE, samples, case.mean, 0.005)
    if (
        case.tag and len(samples) < _DRAWS
    ):  # last, so that a wrong distribution is named before its wrong gradient
        yield from seed_facts(case, seen)
        gradients = seen["gradients"]
        yield Fact("gradient with respect to mean", gradients["mean"], np.ones_like(samples))
        yield Fact("gradient with respect to log_std", gradients["log_std"], noise.sum(axis=0))
        yield Fact("type", seen["type"], "float32")


def _spread(name: str, says: str, nudge: str, gives: Any) -> Mistake:
    """A wrong width. It may be far from the right one, so it brings its own tolerance."""
    return Mistake(
        name,
        says,
        nudge,
        fact=_SPREAD,
        when=lambda f: np.allclose(f.got, gives(f.case.log_std), rtol=0.06, atol=1e-4),
    )


SAMPLE = Exercise(
    "sample_gaussian",
    _sample_cases,
    lambda answer, case: observe_sampler(answer, case, ["mean", "log_std"]),
    _sample_facts,
    [
        *SEED_MISTAKES,
        Mistake(
            "no-noise",
            "it returns the mean, with no noise.",
            "An agent that never tries another action cannot find a better one.",
            fact=_SPREAD,
            when=lambda f: np.allclose(f.seen[VALUE], f.case.mean),
        ),
        _spread(
            "shared-noise",
            "the whole batch gets the same noise.",
            "Episodes played side by side would all explore alike. What shape did you draw?",
            np.zeros_like,
        ),
        _spread(
            "log-std-as-std",
            "log_std is used as the standard deviation.",
            "It starts at 0, so there would be no noise at all. What undoes a logarithm?",
            np.abs,
        ),
        _spread(
            "variance-as-std",
            "the noise is scaled by the variance.",
            "Scaling by a number multiplies the standard deviation by that number.",
            lambda log_std: np.exp(2 * log_std),
        ),
        _spread(
            "log-variance",
            "log_std is taken for the logarithm of the variance.",
            "No square root or half is needed.",
            lambda log_std: np.exp(log_std / 2),
        ),
        _spread(
            "divides-by-std",
            "the noise shrinks as log_std grows.",
            "Dividing standardises a sample. Here we go the other way.",
            lambda log_std: np.exp(-log_std),
        ),
        _spread(
            "ignores-log-std",
            "the noise's width does not follow log_std.",
            "The standard normal noise has to be multiplied by something.",
            np.ones_like,
        ),
        _spread(
            "uniform-noise",
            "the noise is uniform, and not normal.",
            "Which function draws from the standard normal?",
            lambda log_std: np.exp(log_std) / 12**0.5,
        ),
        _spread(
            "truncated-noise",
            "the noise has its tails cut off.",
            "The log-probability assumes the whole normal distribution.",
            lambda log_std: np.exp(log_std) * 0.88,
        ),
        Mistake(
            "clamps-log-std",
            "a very large or very small log_std is not followed.",
            "Use it as it comes. The log-probability must describe the same distribution.",
            fact=_SPREAD,
            tag="wide",
        ),
        Mistake(
            "clipped",
            "the actions are squeezed between -1 and 1.",
            "Return the sample as drawn. Only the environment's copy is clipped.",
            fact=f"{_SPREAD}|{_CENTRE}",
            when=lambda f: np.abs(f.seen[VALUE]).max() <= 1,
        ),
        Mistake(
            "mean-scaled",
            "the mean is scaled by the standard deviation too.",
            "Stretch the noise first, and shift it afterwards.",
            lambda c: c.mean[0] * np.exp(c.log_std),
            _CENTRE,
        ),
        Mistake(
            "ignores-mean",
            "the samples are centred on zero.",
            "The noise has to be shifted to the mean.",
            lambda c: 0 * c.mean[0],
            _CENTRE,
        ),
        Mistake(
            "shared-across-dimensions",
            "all the dimensions of an action get the same noise.",
            "Each number of each action needs its own draw. What shape did you ask for?",
            lambda c: 1,
            "correlation .*",
        ),
    ],
    [
        "Draw standard normal noise, then stretch it and shift it.",
        "The noise has the mean's shape, so that every number gets its own. "
        "`log_std` is a logarithm.",
        "Look up `tf.random.stateless_normal(shape, seed)`, `tf.shape` and `tf.exp`.",
    ],
    lambda answer: compile_sampler(answer, _EXAMPLE),
)

_CONSTANT = 0.5 * np.log(2 * np.pi)


def _terms(
    case: Case, square: float = 0.5, width: float = 1, constant: float = 1, std: Any = None
) -> np.ndarray:
    """Each dimension's log-density. The keywords are the ways to get it wrong."""
    z = np.subtract(case.actions, case.mean) / (np.exp(case.log_std) if std is None else std)
    return -square * z**2 - width * np.array(case.log_std) - constant * _CONSTANT


def _density(case: Case, **changes: Any) -> np.ndarray:
    return _terms(case, **changes).sum(axis=1)


def _log_prob_cases(rng: Rng) -> list[Case]:
    def case(count: int, dimension: int, tag: str = "") -> Case:
        mean, actions = numbers(rng, 2, count, dimension)
        return Case(tag, mean=mean, log_std=numbers(rng, dimension, scale=1), actions=actions)

    return [
        Case(mean=[[0.0, 0], [1, 1], [0, 2]], log_std=[0.0, 1], actions=[[0.0, 0], [2, 1], [1, 5]]),
        case(4, 3),
        case(2, 4),
        case(1, 2, "one"),
        case(3, 1, "one"),
        Case("peak", mean=[[1.0, 2]], log_std=[-2.0, -1], actions=[[1.0, 2.1]]),
        Case("wide", mean=[[0.0], [1]], log_std=[3.0], actions=[[20.0], [-2]]),
        Case("far", mean=[[0.0], [1]], log_std=[-3.0], actions=[[2.0], [-2]]),
    ]


def _not_squared(case: Case) -> AnyOf:
    z = np.subtract(case.actions, case.mean) / np.exp(case.log_std)
    distances = z.sum(axis=1), abs(z).sum(axis=1), np.linalg.norm(z, axis=1), z.sum(axis=1) ** 2
    return AnyOf(*(_density(case, square=0) - distance / 2 for distance in distances))


def _with_or_without_constant(**changes: Any) -> Any:
    return lambda c: AnyOf(*(_density(c, constant=k, **changes) for k in (1, 0)))


LOG_PROB = tensor_formula(
    "gaussian_log_prob",
    _density,
    _log_prob_cases,
    ["mean", "log_std"],
    [
        Mistake(
            "no-constant",
            "the constant is missing.",
            "No gradient needs it, but a density integrates to 1. "
            "Where did the square root of 2 pi go?",
            lambda c: _density(c, constant=0),
        ),
        Mistake(
            "constant-once",
            "the constant is counted once, and not once for each dimension.",
            "Each dimension is a Gaussian of its own.",
            lambda c: _density(c, constant=1 / len(c.log_std)),
        ),
        Mistake(
            "wrong-constant",
            "every value is off by the same amount, which depends on the dimension alone.",
            "Take the logarithm of one over the square root of 2 pi again, with care.",
            lambda c: AnyOf(
                *(_density(c, constant=k) for k in (2, -1, -2, 0.5, np.log(np.pi) / 2 / _CONSTANT)),
                _density(c, constant=np.pi / _CONSTANT),
                _density(c, constant=len(c.log_std)),
            ),
        ),
        Mistake(
            "no-log-std",
            "the sum of log_std is left out.",
            "Then a wider Gaussian would be likelier everywhere. What keeps its area at 1?",
            _with_or_without_constant(width=0),
        ),
        Mistake(
            "log-std-term",
            "the log_std term has the wrong sign or factor.",
            "The density is divided by the standard deviation, once for each dimension.",
            lambda c: AnyOf(
                *(_density(c, width=k) for k in (-1, 0.5, 2, 1 / len(c.log_std), len(c.log_std))),
                _density(c, width=0) - np.exp(c.log_std).sum(),
            ),
        ),
        Mistake(
            "no-half",
            "the squared distance lacks its factor of one half.",
            "Compare your exponent with the density's.",
            _with_or_without_constant(square=1),
        ),
        Mistake(
            "flipped-sign",
            "the sign is flipped, of the whole or of the squared distance.",
            "An action far from the mean should be less likely.",
            lambda c: AnyOf(-_density(c), -_density(c, constant=0), _density(c, square=-0.5)),
        ),
        Mistake(
            "mean-over-dimensions",
            "it takes a mean over the dimensions, and not a sum.",
            "Independent probabilities multiply. What do their logarithms do?",
            lambda c: AnyOf(_terms(c).mean(axis=1), _density(c, square=0.5 / len(c.log_std))),
        ),
        Mistake(
            "wrong-scale",
            "the distance is not measured in standard deviations.",
            "The squared distance is divided by the variance. "
            "Is it squared before or after you divide?",
            lambda c: AnyOf(
                *(_density(c, std=np.exp(k * np.array(c.log_std))) for k in (0, 0.5, 2, -1))
            ),
        ),
        Mistake(
            "log-std-as-std",
            "it divides by log_std itself, or takes its logarithm.",
            "log_std may be 0 or negative. What turns it into a standard deviation?",
            when=lambda f: not f.case.tag and f.not_finite and 0 in f.case.log_std,
        ),
        Mistake(
            "not-squared",
            "each dimension's distance from the mean is not squared by itself.",
            "Compare your exponent with the density's.",
            _not_squared,
        ),
        Mistake(
            "density",
            "it returns the density, and not its logarithm.",
            "The policy gradient differentiates the logarithm.",
            lambda c: np.exp(_density(c)),
        ),
        Mistake(
            "not-summed",
            "the dimensions are not added up.",
            "Each action has one log-density.",
            _terms,
        ),
        Mistake(
            "wrong-axis",
            "the sum runs down the batch, and not along each action.",
            "Rows are steps, and columns are the dimensions of one action.",
            when=lambda f: (
                not f.case.tag and f.got.shape == np.shape(f.case.log_std) != f.want.shape
            ),
        ),
        Mistake(
            "clamps-log-std",
            "a large log_std is not followed.",
            "Use it as it comes. The sampler must draw from the same distribution.",
            tag="wide",
        ),
        Mistake(
            "capped",
            "a positive log-density is cut off.",
            "A narrow bell is taller than 1. Only its area is 1.",
            tag="peak",
            when=lambda f: f.got <= 0,
        ),
        Mistake(
            "several-terms",
            "more than one of the three terms has a wrong sign or factor, or is missing.",
            "At the mean, with log_std 0, only the constant is left. "
            "Get that right, then add one term at a time.",
            lambda c: AnyOf(
                *(
                    _density(c, square=s, width=w, constant=k)
                    for s, w, k in product(
                        (0.5, 1, -0.5, -1), (1, 0, -1, 0.5, 2), (1, 0, -1, 2, 1 / len(c.log_std))
                    )
                )
            ),
            when=lambda f: not f.case.tag,
        ),
        Mistake(
            "underflow",
            "far from the mean, the density underflows before its logarithm is taken.",
            "Take the logarithm on paper, and code what comes out.",
            fact="value|gradient .*",
            tag="far",
            when=lambda f: f.not_finite or (f.got > -50).all(),
        ),
    ],
    [
        "Take the logarithm of the one-dimensional density on paper. It has three terms.",
        "Compute those terms for the whole (N, d) array at once, then add along the dimensions.",
        "With z = (actions - mean) / std, you need `tf.square`, `tf.exp` and `tf.reduce_sum`.",
    ],
    unbatched=["log_std"],
)

EXERCISES = [SAMPLE, LOG_PROB]
