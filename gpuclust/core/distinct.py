"""Samples that depend on what the rows hold and not on their order. Equal rows are one row with a weight."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import cast

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.shapes import AnyCosts
from gpuclust.backends.tiling import tiles
from gpuclust.core.sampling import Sample
from gpuclust.hashing import derive_seed

POOL_ROWS = 2**16
BUCKET_BITS = 18
FEWEST_BUCKETS = 256
FEW_ROWS = 1000  # no more than the sample that typed the columns holds
CHANCE_COPIES = 20  # with fewer possible rows than this for each one seen, rows repeat by chance


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct rows of a table, on its backend, in the order of their fingerprints.

    Attributes
    ----------
    rows : each weighs as much as the rows of the table that it stands for.
    unit : the weight of one independent observation. It is 2 if every row is listed twice.
    whole : whether no row with weight was left out.
    """

    backend: Backend
    layout: Layout
    rows: Rows
    unit: float
    whole: bool
    seed: int

    @classmethod
    def of(cls, table: Partitions, seed: int) -> "Pool":
        """A large table's rows fall into buckets by their content, and whole buckets are drawn.

        A row's copies share its bucket, so a very common row is sure to be drawn, with its true weight.
        """
        backend, drawing, priorities, threshold = table.backend, table.backend.drawing, None, 0.0
        if table.n_rows > POOL_ROWS:
            weights = reduce(add, backend.upload(table.map(_bucket_weights, table.layout))).astype(np.float64)
            count = max(FEWEST_BUCKETS, min(POOL_ROWS, POOL_ROWS * len(weights) // table.n_rows))
            priorities = drawing.priorities(weights, 0, derive_seed(seed, "buckets"))
            threshold = float(drawing.highest(priorities, count + 1)[0])
        parts = table.map(_rows_in_buckets, priorities if threshold else None, threshold)
        rows = distinct(backend, backend.join(parts))
        unit = _observation_weight(backend, rows, table.layout.total_weight / table.n_rows)
        if threshold:
            own = backend.take(weights, drawing.buckets(rows, BUCKET_BITS))
            rows = replace(rows, weights=rows.weights * (own.clip(threshold, np.inf) / own))
        return cls(backend, table.layout, rows, unit, not threshold, seed)

    def sample(self, size: int) -> Sample:
        """At most `size` rows, whose weights add up to the independent observations among them."""
        backend, drawing, rows, unit = self.backend, self.backend.drawing, self.rows, self.unit
        if len(rows) > size:
            priorities = drawing.priorities(rows.weights, 0, derive_seed(self.seed, "rows"))
            threshold = float(drawing.highest(priorities, size + 1)[0])
            rows = backend.take(rows, drawing.above(priorities, threshold))
            rows = replace(rows, weights=cast(Array, rows.weights).clip(threshold, np.inf))
        if not (whole := self.whole and rows is self.rows):
            unit = _typical_weight(backend, rows.weights)
        return replace(self.as_sample(rows, unit), whole=whole)

    def as_sample(self, rows: Rows, unit: float) -> Sample:
        weights: Array = rows.weights
        weights = (weights * (1 / unit)).astype(np.float32).astype(np.float64)  # the same on every backend
        layout = replace(self.layout, total_weight=float(weights.sum()))
        even = layout.total_weight == len(rows) and float(weights.max()) == 1
        rows = self.backend.hold(replace(rows, weights=None if even else weights))
        return Sample(self.backend, layout, rows, False, self.layout.total_weight / layout.total_weight)


def distinct(backend: Backend, rows: Rows) -> Rows:
    """Each different row once, with the weight of all its copies, unless that is 0."""
    drawing = backend.drawing
    order = backend.xp.argsort(keys := drawing.fingerprints(rows))
    weights = drawing.run_weights(*backend.take((keys, rows.weights), order))
    kept, weights = backend.take((order, weights), drawing.above(weights, 0))
    return replace(backend.take(replace(rows, weights=None), kept), weights=weights)


def costliest_rows(table: Partitions, costs: AnyCosts, count: int) -> tuple[Rows | None, float]:
    """Up to `count` rows of the whole table that cost more than all others, and what those cost at most."""
    backend = table.backend
    highest, parts = zip(*table.map(_costliest, costs, count + 1), strict=True)
    limit = float(np.sort(np.concatenate(highest))[-count - 1 :][0])
    rows = backend.join(parts)
    above = backend.drawing.above(backend.nearest(rows, costs)[1], limit)
    return distinct(backend, backend.take(rows, above)) if len(above) else None, limit


def _costliest(part: Partition, costs: AnyCosts, count: int) -> tuple[Array, Rows]:
    """The `count` highest costs, on the host, and the rows that cost more than the last of them would."""
    backend, rows = part.backend, part.rows
    lowest = backend.nearest(rows, costs)[1]
    if rows.weights is not None and not float(rows.weights.min()):
        lowest = backend.xp.where(rows.weights > 0, lowest, np.float32(-np.inf))
    highest = backend.download(backend.drawing.highest(lowest, count))
    limit = float(highest[0]) if len(highest) == count else -np.inf
    return highest, backend.take(rows, backend.drawing.above(lowest, limit))


def _observation_weight(backend: Backend, rows: Rows, mean_weight: float) -> float:
    """A join that repeats rows, or a survey's weights, make no pattern more certain. Counts do."""
    if len(rows) > FEW_ROWS:
        return _typical_weight(backend, rows.weights)
    rows = backend.download(rows)
    weights: Array = rows.weights
    cells = np.sort(np.concatenate([rows.numbers.T, rows.codes.T], dtype=np.float32), axis=1)
    possible = np.log(1.0 + (cells[:, 1:] > cells[:, :-1]).sum(axis=1)).sum()
    # A few rows that repeat may be the clusters themselves.
    if len(rows) > CHANCE_COPIES and possible > math.log(CHANCE_COPIES * len(rows)):
        return _typical_weight(Backend(), weights)
    if (weights % 1).any():
        return mean_weight
    least = float(weights.min())
    return least if len(rows) > CHANCE_COPIES and not (weights % least).any() else 1.0


def _typical_weight(backend: Backend, weights: Array) -> float:
    """The least weight if most rows have it, else Kish's, with piles of equal rows cut down."""
    ordered = backend.drawing.highest(weights, len(weights))
    least, middle = (float(np.float32(float(ordered[at]))) for at in (0, len(weights) // 2))
    if least == middle:
        return least
    weights = weights.clip(0.0, CHANCE_COPIES * middle)
    return float(np.float32(float((weights * weights).sum()) / float(weights.sum())))


def _bucket_weights(part: Partition, layout: Layout) -> Array:
    """In whole numbers, so that the order of the sums leaves no trace."""
    return part.backend.drawing.bucket_weights(part.rows, BUCKET_BITS, layout.units[layout.WEIGHT] / 2**10)


def _rows_in_buckets(part: Partition, priorities: Array | None, threshold: float) -> Rows:
    backend, drawing, rows = part.backend, part.backend.drawing, part.rows
    if priorities is None and len(rows) <= POOL_ROWS:
        return rows
    parts, priorities = [], backend.upload(priorities)
    for tile in tiles(len(rows), 1, backend.xp):
        own = rows[tile]
        if priorities is not None:
            of_buckets = backend.take(priorities, drawing.buckets(own, BUCKET_BITS))
            own = backend.take(own, drawing.above(of_buckets, threshold))
        parts.append(distinct(backend, own))
    return backend.join(parts)
