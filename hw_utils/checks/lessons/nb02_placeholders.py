"""Checks for notebook 02: placeholders, running a graph, and today's signatures."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

from hw_utils.checks.exercise import VALUE, AnyOf, Case, Exercise, Fact, Mistake, Rng, Seen
from hw_utils.checks.formulas import numbers

_ARRAYS = ("observations", "actions", "advantages")


def _size_cases(rng: Rng) -> list[Case]:
    ob_dim, ac_dim = rng.choice(range(5, 20), 2, replace=False).tolist()
    sizes = [(4, 2), (ob_dim, ac_dim), (1, 1)]
    return [Case(ob_dim=o, ac_dim=a, discrete=d) for o, a in sizes for d in (True, False)]


def _describe(result: Any, kind: Callable[[Any], str]) -> Seen:
    if not isinstance(result, tuple | list):
        return {VALUE: result}
    return {
        VALUE: "three things" if len(result) == 3 else f"{len(result)} things",
        "kinds": [kind(item) for item in result],
        "shapes": [str(getattr(item, "shape", None)) for item in result],
        "types": [getattr(getattr(item, "dtype", None), "name", None) for item in result],
    }


def _observe_placeholders(answer: Any, case: Case) -> Seen:
    def kind(item: Any) -> str:
        if not tf.is_symbolic_tensor(item) or item.op.type != "Placeholder":
            return type(item).__name__
        return "placeholder" if item.graph is graph else "placeholder of another graph"

    # Either call would break every later check in this process.
    refuse = mock.Mock(side_effect=RuntimeError("eager mode must stay on"))
    guard = mock.patch.multiple(
        tf.compat.v1, disable_eager_execution=refuse, disable_v2_behavior=refuse
    )
    with guard, tf.Graph().as_default() as graph:
        return _describe(answer(*case.args.values()), kind)


def _observe_signature(answer: Any, case: Case) -> Seen:
    return _describe(answer(*case.args.values()), lambda item: type(item).__name__)


def _shapes(case: Case) -> list[str]:
    actions = (None,) if case.discrete else (None, case.ac_dim)
    return [str(shape) for shape in ((None, case.ob_dim), actions, (None,))]


def _input_facts(kind: str) -> Callable[[Case, Seen], Iterator[Fact]]:
    def facts(case: Case, seen: Seen) -> Iterator[Fact]:
        yield Fact(VALUE, seen[VALUE], "three things")
        yield Fact("kinds", seen["kinds"], [kind] * 3)
        types = ["float32", "int32" if case.discrete else "float32", "float32"]
        want, got = (
            list(zip(*pair, strict=True))
            for pair in ((_shapes(case), types), (seen["shapes"], seen["types"]))
        )
        if sorted(map(str, got)) == sorted(map(str, want)):
            yield Fact("order", *([f"{s} {t}" for s, t in rows] for rows in (got, want)))
        for name, (shape, dtype), (right_shape, right_dtype) in zip(
            _ARRAYS, got, want, strict=True
        ):
            yield Fact(f"shape of the {name}", shape, right_shape)
            yield Fact(f"type of the {name}", dtype, right_dtype)

    return facts


_INPUT_MISTAKES = [
    Mistake(
        "wrong-order",
        "the three are right, but in another order.",
        "Callers unpack them as observations, actions, advantages.",
        fact="order",
    ),
    Mistake(
        "wrong-count",
        "it does not return three things.",
        "A batch is observations, actions and advantages.",
        when=lambda f: f.got.endswith(" things"),
    ),
    Mistake(
        "advantages-column",
        "the advantages are a column.",
        "Times (N,) log-probabilities that makes (N, N), and no action gets its own credit.",
        fact="shape of the advantages",
        gives=lambda c: "(None, 1)",
    ),
    Mistake(
        "no-shape",
        "a shape is left open altogether.",
        "Then any array is let in. Only the batch's length is unknown.",
        fact="shape .*",
        gives=lambda c: "<unknown>",
    ),
    Mistake(
        "no-batch-axis",
        "the first axis is not left open for the batch.",
        "Batches differ in length. How does a shape say 'any size'?",
        fact="shape .*",
        when=lambda f: not f.got.startswith("(None"),
    ),
    Mistake(
        "discrete-actions-shape",
        "a discrete action gets an axis of its own.",
        "It is one integer, the index of the choice, however many choices there are.",
        fact="shape of the actions",
        when=lambda f: f.case.discrete,
    ),
    Mistake(
        "continuous-actions-shape",
        "a continuous action does not have `ac_dim` numbers.",
        "The two kinds of action need different shapes.",
        fact="shape of the actions",
    ),
    Mistake(
        "observations-shape",
        "an observation does not have `ob_dim` numbers.",
        "One row for each step, one column for each number that the agent sees.",
        fact="shape of the observations",
    ),
    Mistake(
        "advantages-shape",
        "the advantages have more than one axis.",
        "A step has one advantage, however many numbers its action has.",
        fact="shape of the advantages",
    ),
    Mistake(
        "wrong-type",
        "one of them has the wrong number type.",
        "Discrete actions are int32. Everything else is float32.",
        fact="type .*",
    ),
    Mistake(
        "minus-one",
        "an open axis is written as -1.",
        "That is `reshape`'s spelling. In a declared shape it is `None`.",
        raises="Dimension -1 must be",
    ),
    Mistake(
        "swapped-arguments",
        "the shape and the type are passed in the wrong order.",
        "`placeholder` takes the type first, and `TensorSpec` the shape. Passing by name is safe.",
        raises="Cannot convert the argument `type_value`|Dimension value must be integer|"
        "Expected DataType|Error converting shape|Failed to convert .* to a shape|multiple values",
    ),
]

DEFINE_PLACEHOLDERS = Exercise(
    "define_placeholders",
    _size_cases,
    _observe_placeholders,
    _input_facts("placeholder"),
    [
        *_INPUT_MISTAKES,
        Mistake(
            "eager-off",
            "it turns eager mode off for the whole notebook.",
            "There is no need: your function is called inside a graph.",
            raises="eager mode must stay on",
        ),
        Mistake(
            "own-graph",
            "it makes a graph of its own.",
            "The caller has opened one, and will build on them there. Just make the placeholders.",
            fact="kinds",
            when=lambda f: "placeholder of another graph" in f.got,
        ),
        Mistake(
            "not-placeholders",
            "what it returns are not placeholders.",
            "A session can feed what `tf.compat.v1.placeholder` makes.",
            fact="kinds",
        ),
    ],
    [
        "Write down each array's shape and type first. Only the actions depend on `discrete`.",
        "`None` in a shape lets that axis have any length.",
        "Look up `tf.compat.v1.placeholder(dtype, shape)`.",
    ],
)

BATCH_SIGNATURE = Exercise(
    "batch_signature",
    _size_cases,
    _observe_signature,
    _input_facts("TensorSpec"),
    [
        *_INPUT_MISTAKES,
        Mistake(
            "still-placeholders",
            "it makes placeholders, which need an open graph.",
            "Only describe the inputs. `tf.function` makes the placeholders from that.",
            raises="not compatible with eager execution",
        ),
        Mistake(
            "not-specs",
            "what it returns are not `tf.TensorSpec`s.",
            "A spec holds a shape and a type, and no values.",
            fact="kinds",
        ),
    ],
    [
        "The shapes and types are those of your placeholders.",
        "Look up `tf.TensorSpec(shape, dtype)`. The order is the reverse of `placeholder`'s.",
    ],
)


def _feed_cases(rng: Rng) -> list[Case]:
    def case(*arrays: np.ndarray) -> Case:
        names = "abcd"[: len(arrays)]
        formula = " + ".join(f"{10**i} {name}" for i, name in enumerate(names)).removeprefix("1 ")
        feeds = ", ".join(f"{name} = {a.tolist()}" for name, a in zip(names, arrays, strict=True))
        return Case(
            shown=f"output = {formula}, with {feeds}", output=None, placeholders=None, arrays=arrays
        )

    return [
        case(*np.array([[1.0, 2], [3, 4], [5, 6]])),
        case(*numbers(rng, 3, 4)),
        *(case(*numbers(rng, count, 2)) for count in (2, 4, 1)),
        case(*numbers(rng, 3, 1)).but(tag="one"),
    ]


def _observe_feed(answer: Any, case: Case) -> Seen:
    with tf.Graph().as_default():
        made = [tf.compat.v1.placeholder(tf.float32, [None]) for _ in case.arrays]
        placeholders = tuple(reversed(made))  # so that the graph's own order is no guide
        output = sum(10.0**i * placeholder for i, placeholder in enumerate(placeholders))
    return {VALUE: answer(output, placeholders, case.arrays)}


def _fed(arrays: Any) -> np.ndarray:
    return 10.0 ** np.arange(len(arrays)) @ np.array(arrays)


EVALUATE = Exercise(
    "evaluate",
    _feed_cases,
    _observe_feed,
    lambda case, seen: [Fact(VALUE, seen[VALUE], _fed(case.arrays))],
    [
        Mistake(
            "wrong-graph",
            "the session is not on the graph that `output` belongs to.",
            "A session runs one graph, and has to be told which. Every tensor knows its own.",
            raises="Session graph is empty|is not an element of this graph",
        ),
        Mistake(
            "not-fed",
            "a placeholder gets no value.",
            "`feed_dict` needs an entry for each placeholder that `output` depends on.",
            raises="must feed a value",
        ),
        Mistake(
            "feed-keys",
            "`feed_dict` is not a dictionary from placeholders to arrays.",
            "Each key is a placeholder itself, and its value is that placeholder's array.",
            raises="unhashable type|Cannot interpret feed_dict key|has no attribute 'items'",
        ),
        Mistake(
            "fixed-count",
            "it works for three placeholders only.",
            "Pair them with the arrays however many there are.",
            raises="values to unpack|index out of range",
            when=lambda f: len(f.case.arrays) != 3,
        ),
        Mistake(
            "not-run",
            "it returns a tensor of the graph, which has no value.",
            "Numbers come out of a session's `run`. Return what that returns.",
            gives=lambda c: "<a tensor in a graph, with no value>",
        ),
        Mistake(
            "not-run",
            "it asks a tensor of the graph for its value, and it has none.",
            "Numbers come out of a session's `run`.",
            raises="'SymbolicTensor' object has no attribute 'numpy'|Cannot convert a symbolic",
        ),
        Mistake(
            "wrapped-in-list",
            "the value comes back inside a list.",
            "`run` answers in the form that it was asked in: a list for a list.",
            gives=lambda c: [_fed(c.arrays)],
        ),
        Mistake(
            "feeds-crossed",
            "the arrays go to the wrong placeholders.",
            "They come in the same order.",
            gives=lambda c: AnyOf(*map(_fed, product(c.arrays, repeat=len(c.arrays)))),
        ),
    ],
    [
        "You need a session on the right graph, and a dictionary from placeholder to array.",
        "`output.graph` is that graph, and `zip` pairs two sequences.",
        "Look up `tf.compat.v1.Session(graph=...)` and its `run(..., feed_dict=...)`.",
    ],
)

EXERCISES = [DEFINE_PLACEHOLDERS, EVALUATE, BATCH_SIGNATURE]
