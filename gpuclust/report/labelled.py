"""The columns that the user's rows gain in a file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gpuclust.files.batches import STRING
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
    labels, absent = labels.astype(np.int32), labels < 0
    columns = {LABELS: pd.arrays.IntegerArray(labels, absent)}
    if names:
        columns[NAMES] = pd.array(pa.array(names).take(pa.array(labels, mask=absent)), STRING)
    return columns


def kept_as(added: Iterable[str], taken: Collection[Any]) -> dict[str, str]:
    """Other names for the input's columns that the added ones would replace."""

    def free(stem: str) -> str:
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if name not in taken)

    return {name: free(EARLIER + name) for name in added if name in taken}
