"""The homework's settings: their defaults, their limits, and their names in `params.json`."""

import math
import re
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

from hw_utils.envs.tasks import Task, find_task
from hw_utils.errors import CourseError

# Far above any real use: past these, a typing slip is likelier than an experiment.
RANGES = {
    "n_iter": (1, 10**6),
    "batch_size": (1, 10**7),
    "n_layers": (0, 100),
    "size": (1, 10**4),
    "seed": (0, 2**31),
    "n_experiments": (1, 1000),
    "jobs": (1, 1000),
}
_PARAMS = {
    "render": "animate",
    "discount": "gamma",
    "ep_len": "max_path_length",
    "batch_size": "min_timesteps_per_batch",
}


def require_in_range(name: str, value: Any) -> None:
    low, high = RANGES[name]
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise CourseError(f"{name} must be a whole number from {low} to {high:,}, not {value}.")


@dataclass(frozen=True)
class Settings:
    """Everything that decides one run, apart from the answers."""

    env_name: str
    exp_name: str = "vpg"
    n_iter: int = 100
    batch_size: int = 1000
    ep_len: float | None = None
    discount: float = 1.0
    learning_rate: float = 5e-3
    reward_to_go: bool = False
    normalize_advantages: bool = True
    nn_baseline: bool = False
    n_layers: int = 2
    size: int = 64
    seed: int = 1
    render: bool = False

    def __post_init__(self) -> None:
        for name in RANGES.keys() & vars(self).keys():
            require_in_range(name, getattr(self, name))
        if not 0 <= self.discount <= 1:
            raise CourseError(f"discount must be from 0 to 1, not {self.discount}.")
        if not 0 < self.learning_rate < math.inf:
            raise CourseError(f"learning_rate must be above 0, not {self.learning_rate}.")
        if self.ep_len is not None and not 1 <= self.ep_len <= 10**6:
            raise CourseError(f"ep_len must be from 1 to 1,000,000, not {self.ep_len}.")
        if not re.fullmatch(r'[^\x00-\x1f<>:"/\\|?*]{1,100}', self.exp_name):
            raise CourseError(
                f"exp_name becomes a folder's name, so it needs 1 to 100 characters and none of "
                f'<>:"/\\|?*, unlike {self.exp_name!r}.'
            )

    @classmethod
    def of(cls, env_name: str, **values: Any) -> "Settings":
        """From a user's keywords."""
        for name in values.keys() - SETTINGS:
            raise CourseError(f"There is no setting {name!r}. There are: {', '.join(SETTINGS)}.")
        return cls(env_name, **values)

    @classmethod
    def from_params(cls, params: dict[str, Any]) -> "Settings":
        keys = {field.name: _PARAMS.get(field.name, field.name) for field in fields(cls)}
        values = {name: params[key] for name, key in keys.items() if key in params}
        try:
            whole: dict[str, Any] = {
                name: int(values[name]) for name in RANGES.keys() & values.keys()
            }
            return cls(**values | whole | {"env_name": values["env_name"].strip()})
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise CourseError(f"params.json does not hold a run's settings: {error!r}.") from None

    @property
    def params(self) -> dict[str, Any]:
        return {_PARAMS.get(name, name): value for name, value in vars(self).items()}

    @property
    def task(self) -> Task:
        return find_task(self.env_name, self.ep_len and int(self.ep_len))

    @property
    def flags(self) -> str:
        """The environment and the settings that the handout varies, as `cs294 train` takes them."""
        switches = {
            "-rtg": self.reward_to_go,
            "-dna": not self.normalize_advantages,
            "-bl": self.nn_baseline,
        }
        numbers = f"-b {self.batch_size} -lr {self.learning_rate:g} --discount {self.discount:g}"
        return " ".join([self.env_name, numbers, *(flag for flag, on in switches.items() if on)])

    def is_like(self, other: "Settings") -> bool:
        """Whether the two differ only in seed, length and names."""
        free = ("env_name", "exp_name", "ep_len", "n_iter", "seed", "render")
        if replace(other, **{name: getattr(self, name) for name in free}) != self:
            return False
        return (self.task.id, self.task.limit) == (other.task.id, other.task.limit)


SETTINGS = [field.name for field in fields(Settings)[1:]]
