"""What the generators share."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.errors import InputError

Planted = tuple[pd.DataFrame, NDArray[np.int64]]


def require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def even_classes(n_rows: int, n_classes: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """The class of each row, in random order, with sizes that differ by at most one."""
    require_count("n_rows", n_rows, n_classes)
    classes = np.arange(n_rows, dtype=np.int64) % n_classes
    rng.shuffle(classes)
    return classes
