"""What is known of k clusters without their rows. Prototypes of every kind derive from it."""

from functools import cached_property
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows, ratio
from gpuclust.backends.contract import Backend

__all__ = ["Columns", "Statistics", "ratio"]

_HOST = Backend()


class Columns:
    """A layout with its index arrays on one backend: moves between columns and their levels."""

    def __init__(self, layout: Layout, backend: Backend = _HOST) -> None:
        self.layout, self.backend, self.xp = layout, backend, backend.xp

    def __reduce__(self) -> tuple[Any, ...]:
        return Columns, (self.layout,)

    @cached_property
    def host(self) -> "Columns":
        return self if self.backend is _HOST else Columns(self.layout)

    @cached_property
    def inverse_units(self) -> Array:
        return self.xp.asarray(1 / self.layout.units)

    @cached_property
    def of_level(self) -> Array:
        """The categorical column of each level."""
        return self.xp.asarray(np.repeat(np.arange(self.layout.n_categorical), self.layout.level_counts))

    def add_levels(self, values: Array) -> Array:
        """(k, levels) to (k, m): the sum over each column's levels."""
        return self.backend.add_segments(values, self._starts) if values.size else values

    def to_levels(self, values: Array) -> Array:
        """(..., m) to (..., levels): each column's value at all of its levels."""
        return values.take(self.of_level, axis=-1)

    def best_levels(self, scores: Array) -> Array:
        """(k, levels) to (k, m): the code with the highest score in each column, the lowest on a tie."""
        best = self.xp.empty((len(scores), self.layout.n_categorical), np.int64)
        for columns, codes in self._codes_by_size:
            best[:, columns] = codes[:, 0] + scores.take(codes, axis=1).argmax(axis=2)
        return best

    @cached_property
    def _starts(self) -> Array:
        return self.xp.asarray(self.layout.level_starts[:-1])

    @cached_property
    def _codes_by_size(self) -> list[tuple[Array, Array]]:
        """Columns of about one size, with their codes as a rectangle filled up with the last code."""
        sizes, starts = np.array(self.layout.level_counts, np.int64), self.layout.level_starts
        size_classes = np.ceil(np.log2(np.maximum(sizes, 16)) / 2)
        rectangles = []
        for size_class in np.unique(size_classes):
            columns = np.flatnonzero(size_classes == size_class)
            steps = np.minimum(np.arange(sizes[columns].max()), sizes[columns, None] - 1)
            rectangles.append((self.xp.asarray(columns), self.xp.asarray(starts[columns, None] + steps)))
        return rectangles


class Statistics:
    """Weights, sums and counts of k clusters: a tally in plain float64, (k, `Layout.width`).

    Never modified, so whatever is derived from it is computed once.
    """

    def __init__(self, values: Array, columns: Columns) -> None:
        self.values, self.columns, self.xp = values, columns, columns.xp

    def __reduce__(self) -> tuple[Any, ...]:
        return Statistics, (self.on_host().values, self.columns)

    @classmethod
    def of_tally(cls, tally: Array, columns: Columns) -> "Statistics":
        return cls(tally * columns.inverse_units, columns)

    @classmethod
    def of_rows(cls, rows: Rows, columns: Columns) -> "Statistics":
        """Each host row as a cluster of weight 1, exactly, even if it lies outside the layout's bounds."""
        layout, absent = columns.layout, np.isnan(rows.numbers)
        numbers = np.where(absent, 0, rows.numbers).astype(np.float64)
        values = np.zeros((len(rows), layout.width))
        values[:, layout.WEIGHT], values[:, layout.missing] = 1, absent
        values[:, layout.sums], values[:, layout.squares] = numbers, numbers**2
        values[:, layout.counts][np.arange(len(rows))[:, None], rows.codes] = 1
        return cls(columns.xp.asarray(values), columns)

    @property
    def k(self) -> int:
        return len(self.values)

    def __getitem__(self, clusters: slice | Array) -> "Statistics":
        return Statistics(self.values[clusters], self.columns)

    def on(self, columns: Columns) -> "Statistics":
        """The same clusters on the backend of `columns`, without their shapes if it has none."""
        if columns is self.columns:
            return self
        values = self.values if columns.xp is self.xp else self.columns.backend.download(self.values)
        return Statistics(columns.xp.asarray(values[:, : columns.layout.width], order="C"), columns)

    def on_host(self) -> "Statistics":
        return self if self.xp is np else self.on(self.columns.host)

    def scaled(self, factor: float) -> "Statistics":
        """As if every row weighed `factor` times as much."""
        return Statistics(self.values * factor, self.columns)

    def total(self) -> "Statistics":
        """All clusters as one."""
        return Statistics(self.values.sum(axis=0, keepdims=True), self.columns)

    def padded(self, k: int) -> "Statistics":
        """Followed by empty clusters, up to k in all."""
        empty = self.xp.zeros((max(0, k - self.k), self.values.shape[1]))
        return Statistics(self.xp.concatenate([self.values, empty]), self.columns)

    def without(self, cluster: int) -> "Statistics":
        return Statistics(
            self.xp.concatenate([self.values[:cluster], self.values[cluster + 1 :]]), self.columns
        )

    def merged(self, cluster: int, into: int) -> "Statistics":
        """With `cluster` added to `into` and then removed."""
        values = self.values.copy()
        values[into] += values[cluster]
        return Statistics(values, self.columns).without(cluster)

    @property
    def weights(self) -> Array:
        """(k,)"""
        return self.values[:, Layout.WEIGHT]

    @property
    def sums(self) -> Array:
        """(k, r)"""
        return self.values[:, self.columns.layout.sums]

    @property
    def squares(self) -> Array:
        """(k, r)"""
        return self.values[:, self.columns.layout.squares]

    @property
    def counts(self) -> Array:
        """(k, levels)"""
        return self.values[:, self.columns.layout.counts][:, :-1]

    @cached_property
    def present(self) -> Array:
        """(k, r): the weight of the cells that are not missing."""
        return self.values[:, :1] - self.values[:, self.columns.layout.missing]

    @cached_property
    def votes(self) -> Array:
        """(k, m): the weight of the cells that have a level."""
        return self.columns.add_levels(self.counts)

    @cached_property
    def means(self) -> Array:
        """(k, r). A cluster with no value in a column sits at that column's centre, 0."""
        return ratio(self.xp, self.sums, self.present)

    @cached_property
    def frequencies(self) -> Array:
        """(k, levels)"""
        return ratio(self.xp, self.counts, self.columns.to_levels(self.votes))

    @cached_property
    def modes(self) -> Array:
        """(k, m): the most frequent code."""
        return self.columns.best_levels(self.counts)

    @cached_property
    def purity(self) -> Array:
        """(k, m): the sum of the squared frequencies, or the chance that two rows agree."""
        return self.columns.add_levels(self.frequencies * self.frequencies)

    @cached_property
    def numeric_scatter(self) -> Array:
        """(k, r): the sum of squared gaps from the mean."""
        return self.xp.maximum(self.squares - self.sums * self.means, 0.0)

    @cached_property
    def categorical_scatter(self) -> Array:
        """(k, m): the sum of squared gaps between one-hot rows and the frequencies."""
        return self.xp.maximum(self.votes * (1 - self.purity), 0.0)
