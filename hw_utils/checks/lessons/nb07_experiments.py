"""Checks for notebook 07: the standard error of a mean over seeds."""

import statistics

import numpy as np

from hw_utils.checks.exercise import AnyOf, Case, Mistake, Rng
from hw_utils.checks.formulas import array_formula, numbers


def _cases(rng: Rng) -> list[Case]:
    return [
        Case(scores=np.array([100.0, 130, 190])),
        Case(scores=150 + 20 * numbers(rng, 7)),
        Case(scores=np.array([-30.0, 5]) + numbers(rng, 2)),
        Case("equal", scores=np.full(4, 200.0)),
    ]


def _both(case: Case, power: float, divisor: float) -> AnyOf:
    """With either kind of standard deviation."""
    return AnyOf(*(case.scores.std(ddof=ddof) ** power / divisor for ddof in (0, 1)))


EXERCISES = [
    array_formula(
        "standard_error",
        lambda c: statistics.stdev(c.scores) / len(c.scores) ** 0.5,
        _cases,
        [
            Mistake(
                "population-std",
                "the squared deviations are divided by n, and not by n - 1.",
                "With three seeds that understates the error by a fifth. See `ddof` in `np.std`.",
                lambda c: c.scores.std() / len(c.scores) ** 0.5,
            ),
            Mistake(
                "spread-of-seeds",
                "this is the spread of single seeds.",
                "Their mean is more certain than any one of them. By what factor?",
                lambda c: _both(c, 1, 1),
            ),
            Mistake(
                "no-square-root",
                "it divides by n, and not by its square root.",
                "It is the variance of a mean that falls as 1 / n.",
                lambda c: _both(c, 1, len(c.scores)),
            ),
            Mistake(
                "variance",
                "it uses the variance, in place of the standard deviation.",
                "An error should have the scores' own unit.",
                lambda c: AnyOf(*_both(c, 2, len(c.scores)), *_both(c, 2, len(c.scores) ** 0.5)),
            ),
            Mistake(
                "corrected-twice",
                "n - 1 is used in both places.",
                "It belongs in the standard deviation only.",
                lambda c: c.scores.std(ddof=1) / (len(c.scores) - 1) ** 0.5,
            ),
            Mistake(
                "fixed-count",
                "it is right for three seeds only.",
                "How many scores were you given?",
                lambda c: AnyOf(*_both(c, 1, 3**0.5), c.scores.std() * (len(c.scores) / 6) ** 0.5),
            ),
            Mistake(
                "parentheses",
                "it divides by n, and then subtracts 1.",
                "Division binds more tightly than subtraction.",
                lambda c: ((c.scores.var() - 1) / len(c.scores)) ** 0.5,
            ),
            Mistake(
                "not-squared",
                "the deviations are not squared one by one.",
                "Those above and below the mean cancel, or count too little.",
                lambda c: AnyOf(0, abs(c.scores - c.scores.mean()).mean() / len(c.scores) ** 0.5),
            ),
            Mistake(
                "multiplied",
                "it grows with the number of seeds.",
                "More seeds should make the mean more certain.",
                lambda c: _both(c, 1, len(c.scores) ** -0.5),
            ),
            Mistake(
                "interval",
                "it is the half-width of a 95% interval.",
                "Return one standard error.",
                lambda c: AnyOf(
                    *(c.scores.std(ddof=1) * k / len(c.scores) ** 0.5 for k in (1.96, 2))
                ),
            ),
        ],
        [
            "Estimate the spread of single seeds, then shrink it for a mean of n of them.",
            "Look up `np.std` and its `ddof`.",
        ],
    )
]
