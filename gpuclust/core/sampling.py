"""The bounded sample that seeds a fit and stands in for a large table while k is sought."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.hashing import derive_seed, sample_positions

SAMPLE_ROWS = 20_000  # a segment of 0.1% of the rows keeps about 20
ROWS_A_CLUSTER = 20


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that all have weight, on the backend that works on them.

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
        return Columns(self.layout, self.backend)

    @cached_property
    def table(self) -> Partitions:
        return Partitions.of(self.backend, self.layout, self.rows)

    @cached_property
    def weights(self) -> Array:
        return (
            self.backend.upload(np.ones(len(self.rows))) if self.rows.weights is None else self.rows.weights
        )

    @property
    def unit(self) -> float:
        """Of sums of weights in fixed point."""
        return float(self.layout.units[Layout.WEIGHT])

    @cached_property
    def total(self) -> Statistics:
        """All rows as one cluster, on the host."""
        return Statistics.of_tally(self.table.add_up(tasks.whole_tally, self.layout), self.columns.host)

    def smaller(self, size: int, seed: int) -> "Sample":
        """At most `size` of these rows."""
        if len(self.rows) <= size:
            return self
        part = draw_sample(self.table, size, derive_seed(seed, "smaller"))
        return replace(part, whole=False, expansion=part.expansion * self.expansion)

    def on_host(self) -> "Sample":
        """The same rows with the CPU backend."""
        if self.backend.xp is np:
            return self
        cpu = self.backend.on_host()
        return replace(self, backend=cpu, rows=cpu.hold(self.backend.download(self.rows)))


def sample_size(k: int) -> int:
    return max(SAMPLE_ROWS, ROWS_A_CLUSTER * k)


def draw_sample(table: Partitions, size: int, seed: int) -> Sample:
    """At most `size` rows on the table's backend, the same ones however the table is partitioned."""
    backend, seed = table.backend, derive_seed(seed, "sample")
    if table.map(tasks.has_weights)[0]:
        positions, least_weight = _draw_by_weight(table, size, seed)
        whole = not least_weight
    else:
        positions, whole = sample_positions(table.n_rows, size, seed), table.n_rows <= size
    rows = backend.join(table.map(tasks.rows_at, positions))
    if whole:
        return Sample(backend, table.layout, rows)
    weight = float(len(rows))
    if rows.weights is not None:
        weights = backend.xp.maximum(rows.weights, least_weight) * size / table.n_rows
        rows, weight = replace(rows, weights=weights), float(backend.download(weights).sum())
    layout = replace(table.layout, total_weight=weight)
    return Sample(backend, layout, rows, whole=False, expansion=table.layout.total_weight / weight)


def _draw_by_weight(table: Partitions, size: int, seed: int) -> tuple[Array, float]:
    """By `Drawing.priorities`: heavy rows stay, light ones stand for more.

    Gives the positions, and the weight that a light row then has. That is 0 if no row was left out.
    """
    priorities, positions = map(
        np.concatenate, zip(*table.map(tasks.priorities, size + 1, seed), strict=True)
    )
    threshold = float(np.sort(priorities)[-size - 1]) if len(priorities) > size else 0.0
    return np.sort(positions[priorities > threshold]), threshold
