"""Samples that depend on what the rows hold and not on their order. Equal rows are one row with a weight."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Layout, Rows
from gpuclust.backends.contract import Backend, fill_tiles, tiles
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.core.sampling import Sample
from gpuclust.hashing import derive_seed, hash_words, uniform

POOL_ROWS = 2**16
BUCKETS = 2**18
FEWEST_BUCKETS = 256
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
        backend, xp, stands_for = table.backend, table.backend.xp, None
        if table.n_rows > POOL_ROWS:
            weights = sum(map(backend.upload, table.map(_bucket_weights, table.layout)))
            count = max(FEWEST_BUCKETS, min(POOL_ROWS, POOL_ROWS * BUCKETS // table.n_rows))
            stands_for = _draw(xp, weights, xp.arange(BUCKETS), count, derive_seed(seed, "buckets"))
            stands_for = None if ((stands_for > 0) == (weights > 0)).all() else stands_for
        rows = distinct(backend, backend.upload(table.map(_rows_in_buckets, stands_for)))
        unit = _observation_weight(xp, rows, table.layout.total_weight / table.n_rows)
        if stands_for is not None:
            rows = replace(rows, weights=rows.weights * stands_for[_buckets(xp, rows)])
        return cls(backend, table.layout, rows, unit, stands_for is None, seed)

    def sample(self, size: int) -> Sample:
        """At most `size` rows, whose weights add up to the independent observations among them."""
        xp, rows, unit = self.backend.xp, self.rows, self.unit
        if len(rows) > size:
            stands_for = _draw(xp, rows.weights, xp.arange(len(rows)), size, derive_seed(self.seed, "rows"))
            rows = replace(rows, weights=rows.weights * stands_for)
            rows = self.backend.take(rows, xp.flatnonzero(stands_for))
        if not (whole := self.whole and rows is self.rows):
            unit = _typical_weight(xp, rows.weights)
        return replace(self.as_sample(rows, unit), whole=whole)

    def as_sample(self, rows: Rows, unit: float) -> Sample:
        weights: Array = rows.weights
        weights = (weights / unit).astype(np.float32).astype(np.float64)  # the same on every backend
        layout = replace(self.layout, total_weight=float(weights.sum()))
        rows = self.backend.hold(replace(rows, weights=None if (weights == 1).all() else weights))
        return Sample(self.backend, layout, rows, False, self.layout.total_weight / layout.total_weight)


def distinct(backend: Backend, parts: list[Rows]) -> Rows:
    """Each different row once, with the weight of all its copies, unless that is 0."""
    xp, rows = backend.xp, Rows.join(parts, backend.xp)
    order = xp.argsort(keys := _fingerprints(xp, rows))
    keys, rows = keys[order], backend.take(rows, order)
    is_first = xp.concatenate([xp.ones(min(1, len(keys)), np.bool_), keys[1:] != keys[:-1]])
    weights = xp.bincount(xp.cumsum(is_first) - 1, rows.weights).astype(np.float64)
    kept = xp.flatnonzero(weights)
    return replace(backend.take(rows, xp.flatnonzero(is_first)[kept]), weights=weights[kept])


def costliest_rows(table: Partitions, costs: Any, count: int) -> tuple[Rows | None, float]:
    """Up to `count` rows of the whole table that cost more than all others, and what those cost at most."""
    backend, xp = table.backend, table.backend.xp
    tops = backend.upload(table.map(_costliest, costs, count + 1))
    lowest = xp.concatenate([top[0] for top in tops])
    limit = float(xp.sort(lowest)[-min(count + 1, len(lowest))])
    above = xp.flatnonzero(lowest > limit)
    rows = backend.take(Rows.join([top[1] for top in tops], xp), above) if len(above) else None
    return rows and distinct(backend, [rows]), limit


def _costliest(part: Partition, costs: Costs, count: int) -> tuple[Array, Rows]:
    backend, xp, rows = part.backend, part.backend.xp, part.rows
    lowest = backend.nearest(rows, costs)[1]
    if rows.weights is not None:
        lowest = xp.where(rows.weights > 0, lowest, np.float32(-np.inf))
    count = min(count, len(rows))
    limit = xp.partition(lowest, len(rows) - count)[-count]
    ties = xp.flatnonzero(lowest == limit)[:count]
    return backend.take((lowest, rows), xp.concatenate([xp.flatnonzero(lowest > limit), ties]))


def _draw(xp: Any, weights: Array, keys: Array, count: int, seed: int) -> Array:
    """Priority sampling (Duffield, Lund and Thorup 2007): how many like it each one stands for, or 0."""
    priorities = weights / uniform(keys, seed)
    threshold = xp.partition(priorities, len(weights) - count - 1)[-count - 1]
    return (priorities > threshold) * xp.maximum(1.0, threshold / xp.where(weights > 0, weights, 1.0))


def _observation_weight(xp: Any, rows: Rows, mean_weight: float) -> float:
    """A join that repeats rows, or a survey's weights, make no pattern more certain. Counts do."""
    weights: Array = rows.weights
    cells = xp.sort(xp.concatenate([rows.numbers[:1000].T, rows.codes[:1000].T], dtype=np.float32), axis=1)
    possible = float(xp.log(1.0 + (cells[:, 1:] > cells[:, :-1]).sum(axis=1)).sum())
    # A few rows that repeat may be the clusters themselves.
    if len(rows) > 1000 or (len(rows) > CHANCE_COPIES and possible > math.log(CHANCE_COPIES * len(rows))):
        return _typical_weight(xp, weights)
    if (weights % 1).any():
        return mean_weight
    least = float(weights.min())
    return least if len(rows) > CHANCE_COPIES and not (weights % least).any() else 1.0


def _typical_weight(xp: Any, weights: Array) -> float:
    """The least weight if most rows have it, else Kish's, with piles of equal rows cut down."""
    least, middle = xp.sort(weights)[xp.asarray([0, len(weights) // 2])].astype(np.float32).tolist()
    if least == middle:
        return float(least)
    weights = xp.minimum(weights, CHANCE_COPIES * middle)
    return float(np.float32(float((weights * weights).sum() / weights.sum())))


def _fingerprints(xp: Any, rows: Rows) -> Array:
    words = xp.zeros(len(rows), np.uint64)
    for seed, cells in enumerate((rows.numbers.view(np.uint32), rows.codes)):
        if cells.shape[1]:
            multipliers = xp.asarray(hash_words(np.arange(cells.shape[1]), seed) | np.uint64(1))
            words += (cells * multipliers).sum(axis=1)
    return (words ^ (words >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


def _buckets(xp: Any, rows: Rows) -> Array:
    buckets = xp.empty(len(rows), np.int32)

    def fill(tile: slice) -> None:
        buckets[tile] = _fingerprints(xp, rows[tile]) // np.uint64(2**64 // BUCKETS)

    width = rows.numbers.shape[1] + rows.codes.shape[1]
    fill_tiles(xp, fill, tiles(len(rows), 8 * width if xp is np else width, xp))
    return buckets


def _bucket_weights(part: Partition, layout: Layout) -> Array:
    """In whole numbers, so that the order of the sums leaves no trace."""
    xp, rows = part.backend.xp, part.rows
    buckets, weights, scale = _buckets(xp, rows), xp.zeros(BUCKETS), layout.units[layout.WEIGHT] / 2**10
    for tile in tiles(len(rows), 1, xp):
        counted = None if rows.weights is None else xp.ceil(rows.weights[tile] * scale)
        weights += xp.bincount(buckets[tile], counted, BUCKETS)
    return weights


def _rows_in_buckets(part: Partition, drawn: Array | None) -> Rows:
    backend, xp, rows = part.backend, part.backend.xp, part.rows
    if drawn is None and len(rows) <= POOL_ROWS:
        return rows
    if drawn is not None:
        rows = backend.take(rows, xp.flatnonzero((backend.upload(drawn) > 0)[_buckets(xp, rows)]))
    parts = [distinct(backend, [rows[tile]]) for tile in tiles(len(rows), 1)]
    return Rows.join(parts or [replace(rows, weights=xp.zeros(0))], xp)
