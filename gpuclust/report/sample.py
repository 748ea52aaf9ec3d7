"""A bounded sample of the user's table, with each row's cluster."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.backends.contract import Backend
from gpuclust.errors import InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.table.frames import Table, as_table

if TYPE_CHECKING:
    from gpuclust.estimators.model import Model

LEAST_ROWS = 1_000
MOST_ROWS = 100_000
MOST_CELLS = 4_000_000
MOST_COMPARISONS = 100_000_000  # of a cell with a prototype
PREVIEW_ROWS = 2_000


class Preview(NamedTuple):
    """As many encoded rows as a map has room for, and their clusters."""

    rows: Rows
    labels: NDArray[np.int32]


@dataclass(frozen=True)
class Sample:
    """Rows on the host.

    Attributes
    ----------
    index : each row's label in the user's DataFrame, or its position in another table.
    places : where `table` has each of the model's columns. It may lack the ignored ones.
    labels : each row's cluster, by its public number.
    costs : each row's dissimilarity to that cluster.
    """

    table: Table
    index: pd.Index
    places: dict[Hashable, int]
    rows: Rows
    labels: NDArray[np.int32]
    costs: NDArray[np.float32]

    def preview(self) -> Preview:
        positions = sample_positions(len(self.rows), PREVIEW_ROWS, derive_seed(0, "map"))
        return Preview(self.rows[positions], self.labels[positions])


def draw_sample(model: "Model", X: Any) -> Sample:
    """All of X if it is small, else the same evenly spread rows every time."""
    table = as_table(X)
    if not table.n_rows:
        raise InputError("the table has no rows")
    cells = min(MOST_CELLS, MOST_COMPARISONS // model.solution.k)
    size = min(MOST_ROWS, max(LEAST_ROWS, cells // len(table.names)))
    positions = sample_positions(table.n_rows, size, derive_seed(0, "report"))
    by_pandas = isinstance(X, pd.DataFrame)
    index = X.index[positions] if by_pandas else pd.Index(positions)
    if len(positions) < table.n_rows:
        # Indexing the frame first spares reading every Python object in it.
        table = as_table(X.iloc[positions]) if by_pandas else table.take(positions, [True] * len(table.names))
    table = table.on_host()
    rows = model.schema.encode(table).rows
    nearest, costs = Backend().nearest(rows, model.costs())
    return Sample(table, index, model.schema.locate(table), rows, model.numbering[nearest], costs)
