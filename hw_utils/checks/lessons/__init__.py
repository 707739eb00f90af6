"""One module for each notebook, with its `EXERCISES`: their cases, mistakes and hints."""

import importlib
import pkgutil
from functools import cache

import cloudpickle

from hw_utils.checks.exercise import Exercise


@cache
def catalog() -> dict[str, Exercise]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    for module in modules:  # they hold the oracles, so a sandbox cannot import them
        cloudpickle.register_pickle_by_value(module)
    return {exercise.name: exercise for module in modules for exercise in module.EXERCISES}
