"""A bounded sample of the user's table with each row's cluster, and what only rows can tell."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.data import batches_of, fit_rows
from gpuclust.errors import InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.model.fitted import Model
from gpuclust.report.contrasts import NumberContrast, find_contrasts, members_of
from gpuclust.report.traits import Contrast
from gpuclust.table.columns import Column
from gpuclust.table.frames import Table, as_table
from gpuclust.table.kinds import CHOSEN, NEAR_COPY
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema
from gpuclust.table.values import to_host

LEAST_ROWS = 1_000
MOST_ROWS = 100_000
MOST_CELLS = 4_000_000
MOST_COMPARISONS = 100_000_000  # of a cell with a prototype


@dataclass(frozen=True)
class LabelledRows:
    """Rows on the host.

    Attributes
    ----------
    index : each row's label in the user's DataFrame, or its position in another table.
    places : where `table` has each of the model's columns. It may lack the ignored ones.
    labels : each row's cluster, by its public number; -1 for a row without one.
    """

    table: Table
    index: pd.Index
    places: dict[Hashable, int]
    rows: Rows
    labels: NDArray[np.int32]

    @classmethod
    def of(cls, model: Model, X: Any, sample_weight: Any = None) -> Self:
        """All of X if it is small, else the same evenly spread rows every time."""
        batches = batches_of(X, sample_weight)
        if not batches.n_rows:
            raise InputError("the table has no rows")
        X, table, weights = batches.preview_batch()
        cells, width = min(MOST_CELLS, MOST_COMPARISONS // model.k), len(table.names)
        size = min(MOST_ROWS, max(LEAST_ROWS, cells // max(width, len(model.schema.features))))
        positions = sample_positions(table.n_rows, size, derive_seed(0, "report"))
        by_pandas = isinstance(X, pd.DataFrame)
        index = X.index[positions] if by_pandas else pd.Index(positions)
        if len(positions) < table.n_rows:
            # Indexing the frame first spares reading every Python object in it.
            table = as_table(X.iloc[positions], table.separator) if by_pandas else table.take(positions)
        table, weights = table.on_host(), None if weights is None else to_host(weights)[positions]
        rows = model.schema.encode(table, weights).rows
        return cls(table, index, model.schema.locate(table), rows, model.label(rows))

    def some(self, most: int) -> tuple[Rows, NDArray[np.int32]]:
        """At most so many of the rows that have a cluster, and their labels."""
        clustered = np.flatnonzero(self.labels >= 0)
        positions = clustered[sample_positions(len(clustered), most, derive_seed(0, "map"))]
        return self.rows[positions], self.labels[positions]

    def under(self, model: Model) -> Self:
        """The same rows, labelled by another model of the same columns."""
        return replace(self, labels=model.label(self.rows))

    def contrasts(self, model: Model) -> list[Contrast]:
        """Of the used columns, and of the ignored ones that say something of a row rather than name it."""
        found = self._measured(
            find_contrasts(model.schema, model.clusters), model.schema, self.rows, self.places
        )
        options = ColumnOptions(
            decimal=model.arguments.get("decimal"), date_format=model.arguments.get("date_format")
        )
        table, clustered = self.table, self.labels >= 0
        outcomes = {outcome.column for outcome in model.outcomes}
        for column in filter(_may_describe, model.schema.columns):
            if (place := self.places.get(column.name)) is None or column.name in outcomes:
                continue
            try:
                alone = Table(
                    [table[place]].__getitem__, (table.n_rows, 1), [column.name], separator=table.separator
                )
                schema, layout, rows, _ = fit_rows(alone, options, self.rows.weights)
            except InputError:  # an ID, free text, or cells that can be read in two ways
                continue
            if layout.n_levels != 1 and layout.n_levels <= max(2, table.n_rows / 2):
                tally = cpu_backend().accumulate(rows[clustered], self.labels[clustered], model.k, layout)
                contrasts = find_contrasts(schema, Statistics.of_tally(tally, Columns(layout)), used=False)
                found += self._measured(contrasts, schema, rows, {column.name: place})
        return found

    def nearest(self, model: Model) -> dict[int, int]:
        """The position of the row that is nearest to each cluster's prototype."""
        costs, n_levels = cpu_backend().nearest(self.rows, model.costs())[1], sum(model.schema.level_counts)
        # A missing cell costs nothing, which must not make its row the most typical.
        gaps = np.isnan(self.rows.numbers).sum(axis=1) + (self.rows.codes == n_levels).sum(axis=1)
        fullest = {
            cluster: own[gaps[own] == gaps[own].min()] for cluster, own in members_of(self.labels).items()
        }
        return {cluster: int(own[costs[own].argmin()]) for cluster, own in fullest.items()}

    def _measured(
        self, contrasts: list[Contrast], schema: Schema, rows: Rows, places: dict[Hashable, int]
    ) -> list[Contrast]:
        encoded = {feature.name: line for feature, line in zip(schema.numeric, rows.numbers.T, strict=True)}
        return [
            each.measured(
                each.column.cells(self.table, places), encoded[each.column.name], self.labels, rows.weights
            )
            if isinstance(each, NumberContrast)
            else each
            for each in contrasts
        ]


def _may_describe(column: Column) -> bool:
    return column.kind == "ignored" and column.reason.startswith((CHOSEN, NEAR_COPY))
