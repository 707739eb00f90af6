"""What the checks of both samplers share: the seed's part, and compiling as the collector does."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from hw_utils.checks.exercise import VALUE, Case, Fact, Mistake, Rng, Seen, as_numbers
from hw_utils.checks.formulas import call_with_gradients, tensors
from hw_utils.training.graphs import trace

SEEDS = "seeds"  # the tag of a case with enough rows that two seeds never agree by chance


def new_seed(rng: Rng) -> np.ndarray:
    return rng.integers(1000, size=2)


def observe_sampler(answer: Any, case: Case, gradients: Sequence[str] = ()) -> Seen:
    seen = call_with_gradients(answer, case, gradients)
    if case.tag == SEEDS:
        seen["again"] = answer(*tensors(case).values())
        seen["other"] = answer(*tensors(case.but(seed=np.add(case.seed, [1, 2]))).values())
    return seen


def shape_facts(seen: Seen, shape: tuple[int, ...]) -> Iterator[Fact]:
    samples = as_numbers(seen[VALUE])
    if samples is None:
        yield Fact(VALUE, seen[VALUE], "a tensor of actions")
    else:
        yield Fact("shape", samples.shape, shape)


def seed_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    if case.tag == SEEDS:
        yield Fact("the same seed gives the same sample", seen["again"] == seen[VALUE], True)
        yield Fact("another seed gives another sample", seen["other"] != seen[VALUE], True)


def compile_sampler(answer: Any, case: Case) -> None:
    inputs = list(tensors(case).values())
    graph = trace(answer, [tf.TensorSpec.from_tensor(tensor) for tensor in inputs])
    tf.function(lambda *args: graph(*args), jit_compile=True, autograph=False)(*inputs)


SEED_MISTAKES = [
    Mistake(
        "ignores-seed",
        "it draws from a hidden generator, and not from `seed`.",
        "No run could be repeated, and once compiled the draw may freeze. "
        "Which random functions take a seed like this one?",
        fact="the same seed .*",
    ),
    Mistake(
        "stateful-seed",
        "it hands the seed to a function that takes a plain integer, and keeps a hidden state.",
        "This seed is a pair, made for the functions named `tf.random.stateless_...`.",
        raises="Expected int for argument 'seed",
    ),
    Mistake(
        "fixed-seed",
        "every seed gives the same sample.",
        "The agent would make the same draw at every step. Does `seed` reach the random function?",
        fact="another seed .*",
    ),
    Mistake(
        "swapped-arguments",
        "the random function gets its arguments in another order than it takes them.",
        "Look up its signature, or pass them by name.",
        raises=r"seed must have shape|num_samples should be a scalar|shape must be a vector|"
        r"multiple values for argument|'shape'.*not in list|attr 'T' of float.*Stateless",
    ),
]
