"""The columns that the user's rows gain in a file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.model.fitted import Model

LABELS, NAMES, EARLIER = "cluster", "cluster_name", "previous_"


def written_names(model: Model) -> list[str]:
    """Every cluster's name once the user has named any, and until then none."""
    if not model.names:
        return []
    from gpuclust.report.profile import Profile

    return Profile(model).names


def cluster_columns(labels: NDArray[Any], names: Sequence[str]) -> dict[str, Any]:
    """A row without a cluster gets empty cells."""
    columns = {LABELS: pd.arrays.IntegerArray(labels.astype(np.int32, copy=False), labels < 0)}
    if names:
        distinct = list(dict.fromkeys(names))  # an own name may equal another cluster's description
        codes = np.array([*map(distinct.index, names), -1], np.min_scalar_type(-len(names)))
        columns[NAMES] = pd.Categorical.from_codes(codes.take(labels), distinct, validate=False)
    return columns


def kept_as(added: Iterable[str], taken: Collection[Any]) -> dict[str, str]:
    """Other names for the input's columns that the added ones would replace."""

    def free(stem: str) -> str:
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if name not in taken)

    return {name: free(EARLIER + name) for name in added if name in taken}
