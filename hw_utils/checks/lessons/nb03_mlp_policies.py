"""Checks for notebook 03: the network, and both kinds of policy.

A model is judged by what it computes. Each weight is set to numbers that depend on its shape
alone, so it does not matter how the model is put together, or in which order it lists them.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.special import expit, softmax

from hw_utils.checks.exercise import VALUE, AnyOf, Case, Exercise, Fact, Mistake, Rng, Seen
from hw_utils.checks.observe import plain
from hw_utils.training.graphs import trace

_ACTIVATIONS: dict[str | None, Any] = {
    None: lambda x: x,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": expit,
}
_KERNELS = "shapes of the weight matrices"
_OUTPUT = "output, with weights that the check set"


def _filled(*shape: int) -> np.ndarray:
    key = [side for side in shape if side > 1]
    return np.random.default_rng([len(key), *key]).uniform(-1, 1, shape)


def _sizes(case: Case) -> list[int]:
    """Inputs, outputs, hidden layers and their size: the first four arguments of all three."""
    return list(case.args.values())[:4]


def _kernels(case: Case, more_layers: int = 0) -> list[tuple[int, int]]:
    inputs, outputs, n_layers, size = _sizes(case)
    return list(pairwise([inputs, *[size] * (n_layers + more_layers), outputs]))


def _inputs(case: Case) -> np.ndarray:
    return 3 * _filled(1 if case.tag == "one" else 2, _sizes(case)[0])


def _forward(case: Case, bare: int = 0, **instead: Any) -> np.ndarray:
    """The right output. Layer number `bare` has no activation, and `instead` replaces one."""
    options = {"activation": "tanh", "output_activation": None} | case.args | instead
    values, kernels = _inputs(case), _kernels(case)
    for depth, shape in enumerate(kernels, 1):
        activation = options["output_activation" if depth == len(kernels) else "activation"]
        activation = None if depth == bare else activation
        values = _ACTIVATIONS[activation](values @ _filled(*shape) + _filled(shape[1]))
    return values


def _observe_model(answer: Any, case: Case) -> Seen:
    model = answer(*case.args.values())
    if not isinstance(model, keras.layers.Layer):
        return {VALUE: model}
    inputs = tf.constant(_inputs(case), tf.float32)
    # Read before the first call, which would build it.
    seen: Seen = {VALUE: "a Keras model", "built": bool(model.weights)}
    seen["first"] = plain(model(inputs))
    seen["repeats"] = bool(model.weights) and plain(model(inputs)) == seen["first"]
    weights = model.trainable_weights
    seen["shapes"] = [list(weight.shape) for weight in weights]
    seen["varied"] = all(
        np.ptp(w.numpy()) > 0 for w in weights if len(w.shape) == 2 and min(w.shape) > 1
    )
    for weight in weights:
        weight.assign(_filled(*weight.shape))
    lone = (
        weight for weight in weights if len(weight.shape) == 0
    )  # a log_std kept number by number
    for weight, value in zip(lone, _filled(_sizes(case)[1]), strict=False):
        weight.assign(value)
    with tf.GradientTape() as tape:
        seen["output"] = model(inputs)
        parts = [
            tf.reduce_sum(part) for part in tf.nest.flatten(seen["output"]) if part is not None
        ]
    is_float = parts and all(part.dtype.is_floating for part in parts)
    gradients = tape.gradient(parts, weights) if is_float else [None]
    seen["reached"] = all(gradient is not None for gradient in gradients)
    seen["alone"] = tf.nest.flatten(model(inputs[:1]))[0]
    seen["pair"] = isinstance(seen["output"], tuple | list) and len(seen["output"]) == 2
    return seen


def _network_facts(case: Case, seen: Seen, output: Any) -> Iterator[Fact]:
    yield Fact("the weights stay the same from call to call", seen["repeats"], True)
    order = {shape: place for place, shape in enumerate(_kernels(case))}
    kernels = [tuple(shape) for shape in seen["shapes"] if len(shape) == 2 and shape[0] > 1]
    yield Fact(_KERNELS, sorted(kernels, key=lambda shape: order.get(shape, 0.5)), _kernels(case))
    yield Fact("each layer has a bias", len(seen["shapes"]) >= 2 * len(kernels), True)
    yield Fact("weights start out random", seen["varied"], True)
    yield Fact(_OUTPUT, output, _forward(case))
    yield Fact("gradient reaching the weights", seen["reached"] or None, True)


def _mlp_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    yield Fact(VALUE, seen[VALUE], "a Keras model")
    yield Fact("it has weights before its first call", seen["built"], True)
    yield from _network_facts(case, seen, seen["output"])


def _categorical_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    if seen["output"] is None:
        yield Fact(VALUE, None, "logits")
    yield from _network_facts(case, seen, seen["output"])


def _gaussian_facts(case: Case, seen: Seen) -> Iterator[Fact]:
    def either_shape(values: np.ndarray) -> AnyOf:
        return AnyOf(values, values[None])

    if not seen["pair"]:
        yield Fact(VALUE, seen["output"], "a pair: the mean, and log_std")
    start, trained = seen["first"][1], _filled(case.ac_dim)
    mean, log_std = seen["output"]
    if np.ndim(mean) == 1 and np.ndim(log_std) == 2:
        yield Fact("order", "log_std, mean", "mean, log_std")
    yield Fact("shape of log_std", np.shape(log_std), AnyOf((case.ac_dim,), (1, case.ac_dim)))
    yield Fact("log_std at the start", start, either_shape(np.zeros(case.ac_dim)))
    yield Fact(
        "log_std, once the check has set every trainable weight", log_std, either_shape(trained)
    )
    yield from _network_facts(case, seen, mean)


def _cases(rng: Rng, inputs: str, outputs: str) -> list[Case]:
    def case(a: int, b: int, n_layers: int, size: int, tag: str = "") -> Case:
        return Case(tag, "", **{inputs: a, outputs: b}, n_layers=n_layers, size=size)

    a, b, size = rng.choice(range(3, 9), 3, replace=False).tolist()
    return [case(4, 2, 2, 8), case(a, b, 1, size), case(b, a, 3, size), case(4, 1, 1, 5, "one")]


def _mlp_cases(rng: Rng) -> list[Case]:
    cases = _cases(rng, "input_size", "output_size")
    options = [("relu", None), ("tanh", "sigmoid"), ("relu", "tanh")]
    chosen = [cases[0].but(activation=a, output_activation=o) for a, o in options]
    return [*cases[:3], *chosen, cases[3], cases[0].but(n_layers=0, tag="linear")]


def _compiles(answer: Any) -> None:
    trace(answer(4, 2, 1, 8), [tf.TensorSpec([None, 4])])


def _output_mistake(name: str, says: str, nudge: str, gives: Any) -> Mistake:
    return Mistake(name, says, nudge, gives, fact=_OUTPUT)


_NETWORK_MISTAKES = [
    Mistake(
        "always-one-layer",
        "with `n_layers` 0 there is still a hidden layer.",
        "Then the model should be the output layer alone. Treat the first layer like the others.",
        fact=_KERNELS,
        tag="linear",
        when=lambda f: len(f.got) == 2,
    ),
    Mistake(
        "extra-layer",
        "it has one hidden layer too many.",
        "`n_layers` counts all the hidden layers, the first included.",
        fact=_KERNELS,
        when=lambda f: Counter(f.fact.got) == Counter(_kernels(f.case, +1)),
    ),
    Mistake(
        "missing-layer",
        "it has one hidden layer too few.",
        "`n_layers` counts the hidden layers. The output layer comes on top.",
        lambda c: _kernels(c, -1),
        _KERNELS,
    ),
    Mistake(
        "layer-reused",
        "one hidden layer is used several times.",
        "A layer object owns its weights. Each place in the stack needs a new one.",
        lambda c: list(dict.fromkeys(_kernels(c))),
        _KERNELS,
    ),
    Mistake(
        "layer-reused",
        "one layer is used several times.",
        "A layer object owns its weights. Each place in the stack needs a new one.",
        raises="should have unique names|is used \\d+ times|"
        "expected axis -1 of input shape to have "
        "value 4, but received input with shape \\(\\w+, 8\\)",
    ),
    Mistake(
        "no-output-layer",
        "the last hidden layer is also the output.",
        "One more layer has to map the hidden units to the outputs.",
        lambda c: _kernels(c)[:-1],
        _KERNELS,
    ),
    Mistake(
        "layers-side-by-side",
        "the layers are not chained: one of them reads the input, and not the layer before it.",
        "Each layer takes what the previous one gave.",
        lambda c: [_sizes(c)[:2]],
        _KERNELS,
    ),
    Mistake(
        "ignores-n-layers",
        "its depth does not follow `n_layers`.",
        "Make that many hidden layers, and let each read the one before it, not the input.",
        lambda c: AnyOf(*(_kernels(c.but(n_layers=n)) for n in (1, 2))),
        _KERNELS,
        when=lambda f: not f.case.tag,
    ),
    Mistake(
        "wrong-width",
        "the number of layers is right, but not their sizes.",
        "Follow the sizes from the input, through `size` units in each hidden layer, to the "
        "output.",
        fact=_KERNELS,
        when=lambda f: len(f.got) == len(f.want),
    ),
    Mistake(
        "no-bias",
        "a layer has no bias.",
        "`Dense` adds one unless told not to.",
        fact="each layer .*",
    ),
    Mistake(
        "constant-weights",
        "a layer's weights all start at the same value.",
        "Its units would get the same gradient for ever. Keep Keras's random start.",
        fact="weights start .*",
    ),
    Mistake(
        "weights-made-in-call",
        "it makes new weights on each call, or draws at random, so nothing that it learns would "
        "last.",
        "Make the weights once, in `__init__`. `call` only uses them.",
        fact="the weights stay .*",
    ),
    Mistake(
        "output-activated",
        "the output goes through an activation that was not asked for.",
        "That bounds the output. With logits between -1 and 1, how sure can a policy get?",
        lambda c: AnyOf(*(_forward(c, output_activation=name) for name in _ACTIVATIONS)),
        _OUTPUT,
        when=lambda f: not f.fact.equals(_forward(f.case, output_activation=None)),
    ),
    _output_mistake(
        "no-activation",
        "the hidden layers have no activation.",
        "Linear layers in a row make one linear layer.",
        lambda c: _forward(c, activation=None),
    ),
    Mistake(
        "activation-skipped",
        "one of the hidden layers has no activation.",
        "Each needs its own. Is it applied inside your loop?",
        fact=_OUTPUT,
        when=lambda f: f.fact.equals(AnyOf(_forward(f.case, 1), _forward(f.case, 2))),
    ),
    _output_mistake(
        "wrong-activation",
        "the hidden layers always use one activation, which is not the one asked for.",
        "It is the `activation` argument's, and tanh by default.",
        lambda c: AnyOf(_forward(c, activation="relu"), _forward(c, activation="tanh")),
    ),
    _output_mistake(
        "softmax-output",
        "it returns probabilities, or their logarithms.",
        "Return the raw logits. The sampler and the log-probability apply the softmax themselves.",
        lambda c: AnyOf(softmax(_forward(c), axis=1), np.log(softmax(_forward(c), axis=1))),
    ),
    Mistake(
        "rows-mixed",
        "one observation's output depends on the others in the batch.",
        "Something is computed down the batch's axis. Each row must stand alone.",
        fact=_OUTPUT,
        when=lambda f: not f.case.tag and not Fact("", f.seen["alone"], f.got[:1]).holds,
    ),
    Mistake(
        "batch-of-one",
        "it works on larger sizes, and drops an axis of length one.",
        "`squeeze` without an axis removes every such axis, the batch's too.",
        fact=_OUTPUT,
        tag="one",
        when=lambda f: f.got.ndim < 2,
    ),
]

_POLICY_MISTAKES = [
    Mistake(
        "swapped-arguments",
        "`build_mlp` gets the depth and the width in the wrong order.",
        "Compare your call with its signature.",
        fact=_KERNELS,
        when=lambda f: (
            Counter(f.fact.got)
            == Counter(_kernels(f.case.but(n_layers=f.case.size, size=f.case.n_layers)))
        ),
    ),
    Mistake(
        "swapped-arguments",
        "the network is built for another input size than the observations have.",
        "Compare your call of `build_mlp` with its signature.",
        raises=r"expected axis -1 of input shape to have value 2|expected shape=\(None, 2\)",
    ),
    Mistake(
        "not-stored",
        "`call` uses an attribute that `__init__` did not set.",
        "What `call` needs must be kept on `self`, under the same name.",
        raises="Policy' object has no attribute",
    ),
    Mistake(
        "network-not-called",
        "`call` returns the network itself.",
        "Apply it to the observations.",
        raises="Attempt to convert a value \\(<(Sequential|Functional)",
    ),
    *_NETWORK_MISTAKES,
]

BUILD_MLP = Exercise(
    "build_mlp",
    _mlp_cases,
    _observe_model,
    _mlp_facts,
    [
        Mistake(
            "not-built",
            "the model has no weights yet.",
            "Keras makes them once it knows the input's size. Where does `input_size` go?",
            fact="it has weights .*",
        ),
        Mistake(
            "not-a-model",
            "it does not return a Keras model.",
            "Wrap the layers in `keras.Sequential`, or the input and output in `keras.Model`.",
            when=lambda f: f.fact.got is not None,
        ),
        *_NETWORK_MISTAKES,
        _output_mistake(
            "ignores-output-activation",
            "`output_activation` is not applied.",
            "It belongs to the last layer.",
            lambda c: _forward(c, output_activation=None),
        ),
    ],
    [
        "The model is a stack: an input, `n_layers` hidden layers, and one output layer.",
        "Build a list of layers, with a new `Dense` for each. An activation of None means none.",
        "Look up `keras.Sequential`, `keras.Input` and `keras.layers.Dense(units, activation)`.",
    ],
)

CATEGORICAL_POLICY = Exercise(
    "CategoricalPolicy",
    lambda rng: _cases(rng, "ob_dim", "n_actions"),
    _observe_model,
    _categorical_facts,
    _POLICY_MISTAKES,
    [
        "This policy is one network, with one output for each action.",
        "Keep the result of `build_mlp` on `self` in `__init__`, and apply it in `call`.",
    ],
    _compiles,
)

GAUSSIAN_POLICY = Exercise(
    "GaussianPolicy",
    lambda rng: _cases(rng, "ob_dim", "ac_dim"),
    _observe_model,
    _gaussian_facts,
    [
        Mistake(
            "not-a-pair",
            "`call` does not return a pair.",
            "A Gaussian needs both its mean and its log_std.",
            when=lambda f: f.fact.got is not None,
        ),
        Mistake(
            "wrong-order", "the pair is in the wrong order.", "The mean comes first.", fact="order"
        ),
        Mistake(
            "log-std-from-network",
            "log_std has a row for each observation, as a network's output would.",
            "Here it is one vector of weights, the same in every state.",
            fact="shape of log_std",
            when=lambda f: len(f.got) == 2 and f.got[0] == len(_inputs(f.case)),
        ),
        Mistake(
            "log-std-shape",
            "log_std does not have one entry for each dimension of the action.",
            "Each joint may need its own amount of noise.",
            fact="shape of log_std",
        ),
        Mistake(
            "returns-std",
            "it returns the standard deviation, and not its logarithm.",
            "The sampler takes the exponential itself.",
            fact="log_std at the start",
            when=lambda f: np.allclose(
                np.ravel(f.seen["output"][1]), np.exp(_filled(f.case.ac_dim))
            ),
        ),
        Mistake(
            "log-std-start",
            "log_std does not start at zero.",
            "We want a standard deviation of 1 at first. "
            "`add_weight` starts at random unless told.",
            fact="log_std at the start",
        ),
        Mistake(
            "log-std-not-trainable",
            "log_std does not follow any trainable weight, so exploration would never narrow.",
            "Return a weight as it is. Keras tracks those from `add_weight`, but no plain "
            "`tf.Variable`.",
            fact="log_std, once .*",
            when=lambda f: not f.got.any(),
        ),
        Mistake(
            "log-std-shared",
            "all the dimensions share one log_std.",
            "Each joint may need its own amount of noise.",
            fact="log_std, once .*",
            when=lambda f: np.ptp(f.got) == 0,
        ),
        Mistake(
            "stores-std",
            "the weight is the standard deviation, and its logarithm is taken afterwards.",
            "A gradient step could make that weight negative. Store the logarithm itself.",
            fact="log_std, once .*",
            when=lambda f: np.allclose(f.got, np.log(f.want), atol=1e-4, equal_nan=True),
        ),
        *_POLICY_MISTAKES,
    ],
    [
        "There are two things to learn: a network for the mean, and a bare vector for log_std.",
        "The vector does not depend on the observation. `call` just returns it beside the mean.",
        "Look up `self.add_weight`, and its `shape` and `initializer`.",
    ],
    _compiles,
)

EXERCISES = [BUILD_MLP, CATEGORICAL_POLICY, GAUSSIAN_POLICY]
