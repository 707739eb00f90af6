"""Turns a student's function into a TensorFlow graph where it can, and says so where it cannot."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import tensorflow as tf

from hw_utils.course.program import why_slow

# Tracing each new answer is the point, and TensorFlow would warn that it traces so often.
tf.get_logger().setLevel("ERROR")


def trace(function: Callable[..., Any], specs: Sequence[tf.TensorSpec]) -> Any:
    """The function as a graph. AutoGraph is slow to run, so it is only the second try."""

    def call(*tensors: tf.Tensor) -> Any:
        return function(*tensors)

    try:
        return tf.function(call, autograph=False).get_concrete_function(*specs)
    except TypeError:  # a tensor in `if`, `for` or `len`, which AutoGraph rewrites
        try:
            return tf.function(call).get_concrete_function(*specs)
        except Exception:
            pass  # the first error is the plainer one
        raise


class _Compiled:
    """A function of tensors: a graph for any batch size, or else the function as it is."""

    def __init__(self, name: str, function: Callable[..., Any], specs: Sequence[Any]) -> None:
        self._note = ""
        try:
            self._run = trace(function, specs)
        except Exception as error:
            self._run, self._note = function, why_slow(name, error)

    def __call__(self, *tensors: tf.Tensor) -> Any:
        result = self._run(*tensors)
        if self._note:  # only now is it known to be slow, and not broken
            print(self._note, file=sys.stderr)
            self._note = ""
        return result


@lru_cache(maxsize=16)
def _compile(function: Any, objects: tuple[Any, ...], specs: tuple[Any, ...]) -> _Compiled:
    return _Compiled(function.__name__, partial(function, *objects), specs)


def _tensor(values: Any) -> tf.Tensor:
    array = np.asarray(values)
    return tf.constant(array if array.dtype == np.int32 else array.astype(np.float32, copy=False))


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(network, ..., array, ...)`, run as a graph that serves every batch size.

    Networks and optimisers come first. The arrays after them become float32 tensors, except for
    int32 ones, which are discrete actions.
    """

    def call(*args: Any) -> Any:
        objects = tuple(a for a in args if not isinstance(a, np.ndarray | list | tf.Tensor))
        tensors = [_tensor(values) for values in args[len(objects) :]]
        specs = tuple(tf.TensorSpec([None, *t.shape[1:]], t.dtype) for t in tensors)
        return _compile(function, objects, specs)(*tensors)

    return call
