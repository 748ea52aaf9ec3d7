"""Checks of arguments. Each error quotes the offending value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpuclust import limits
from gpuclust.backends.arrays import Layout
from gpuclust.errors import Argument, InputError


def one_of(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(Argument(name), f" must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(Argument(name), f" must be a whole number of at least {least}, not {value!r}")
    return int(value)


def cluster_count(name: str, value: Any) -> int:
    if (k := whole_number(name, value, 1)) > limits.MAX_CLUSTERS:
        raise InputError(Argument(name, k), f" is more than the limit of {limits.MAX_CLUSTERS:,} clusters")
    return k


def positive_number(name: str, value: Any, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < 1e15 or (or_zero and number == 0)):
        raise InputError(Argument(name), f" must be a positive number below 1e15, not {value!r}")
    return number


def seed(random_state: Any) -> int:
    """A whole number as it is; one drawn from a NumPy generator, or from the system for None."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return whole_number("random_state", random_state, 0)


def prototypes_fit(count: int, layout: Layout) -> None:
    if count * (layout.n_numeric + layout.n_levels) > limits.MAX_PROTOTYPE_CELLS:
        raise InputError(
            f"{count:,} prototypes of {layout.n_numeric:,} numbers and {layout.n_levels:,} levels are more "
            f"than the limit of {limits.MAX_PROTOTYPE_CELLS:,} cells; ask for fewer clusters, or ignore "
            "the columns with the most levels"
        )
