"""The bounded sample that seeds a fit and stands in for a large table while k is sought."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.hashing import derive_seed, sample_positions

SAMPLE_ROWS = 20_000  # a segment of 0.1% of the rows keeps about 20
ROWS_A_CLUSTER = 20


@dataclass(frozen=True, eq=False)
class Sample:
    """Host rows that all have weight, with the CPU backend to work on them.

    Attributes
    ----------
    whole : whether these are all the table's rows that have weight.
    expansion : the table's weight over the sample's.
    """

    backend: Backend
    layout: Layout
    rows: Rows
    whole: bool = True
    expansion: float = 1.0

    @classmethod
    def of(cls, backend: Backend, rows: Rows, level_counts: tuple[int, ...]) -> "Sample":
        """Host rows as a table of their own."""
        return cls(backend, Layout.of(rows, level_counts), backend.hold(rows))

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.layout)

    @cached_property
    def table(self) -> Partitions:
        return Partitions.of(self.backend, self.layout, self.rows)

    @cached_property
    def weights(self) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        return np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights

    @cached_property
    def total(self) -> Statistics:
        """All rows as one cluster."""
        return Statistics.of_tally(self.table.map(tasks.whole_tally, self.layout)[0], self.columns)

    def smaller(self, size: int, seed: int) -> "Sample":
        """At most `size` of these rows."""
        if len(self.rows) <= size:
            return self
        part = draw_sample(self.table, self.backend, size, derive_seed(seed, "smaller"))
        return replace(part, whole=False, expansion=part.expansion * self.expansion)


def sample_size(k: int) -> int:
    return max(SAMPLE_ROWS, ROWS_A_CLUSTER * k)


def draw_sample(table: Partitions, cpu: Backend, size: int, seed: int) -> Sample:
    """At most `size` rows, the same ones however the table is partitioned."""
    seed = derive_seed(seed, "sample")
    if table.map(tasks.has_weights)[0]:
        rows, whole = _draw_by_weight(table, size, seed)
    else:
        positions = table.backend.upload(sample_positions(table.n_rows, size, seed))
        rows, whole = (
            Rows.join(table.map(tasks.rows_at, positions)),
            table.n_rows <= size,
        )
    if whole:
        return Sample(cpu, table.layout, cpu.hold(rows))
    weight = float(len(rows) if rows.weights is None else rows.weights.sum())
    layout = replace(table.layout, total_weight=weight)
    return Sample(cpu, layout, cpu.hold(rows), whole=False, expansion=table.layout.total_weight / weight)


def _draw_by_weight(table: Partitions, size: int, seed: int) -> tuple[Rows, bool]:
    """Priority sampling (Duffield, Lund and Thorup 2007): heavy rows stay, light ones stand for more."""
    draws = table.map(tasks.priority_rows, size + 1, seed)
    priorities, positions = (np.concatenate([draw[field] for draw in draws]) for field in (0, 1))
    threshold = np.sort(priorities)[-size - 1] if len(priorities) > size else 0.0
    kept = np.flatnonzero(priorities > threshold)
    rows = Rows.join([draw[2] for draw in draws])[kept[np.argsort(positions[kept])]]
    if not threshold:
        return rows, True
    assert rows.weights is not None
    return replace(rows, weights=np.maximum(rows.weights, threshold) * size / table.n_rows), False
