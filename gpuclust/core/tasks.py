"""What core asks of each partition, other than a pass. Arrays are on the partition's backend."""

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Layout, Rows
from gpuclust.backends.contract import fill_tiles, tiles
from gpuclust.backends.partitions import Partition
from gpuclust.hashing import uniform


def labels(part: Partition, costs: Costs, numbering: Array | None = None) -> Array:
    """Each row's cluster, renumbered by ``numbering[cluster]``."""
    nearest = part.backend.nearest(part.rows, costs)[0]
    return nearest if numbering is None else numbering.take(nearest)


def all_costs(part: Partition, costs: Costs) -> Array:
    """Float64 (n, k): each row's cost in every cluster."""
    rows, backend = part.rows, part.backend
    result = backend.xp.empty((len(rows), costs.k))

    def fill(tile: slice) -> None:
        result[tile] = backend.costs(rows[tile], costs)

    fill_tiles(backend.xp, fill, tiles(len(rows), 4 * costs.k))
    return result


def whole_tally(part: Partition, layout: Layout) -> Array:
    """All rows as one cluster."""
    rows = part.rows
    return part.backend.accumulate(rows, part.backend.xp.zeros(len(rows), np.int32), 1, layout)


def tally_without(part: Partition, costs: Costs, removed: int, remaining: Costs, layout: Layout) -> Array:
    """The clusters after the rows of one of them have gone to the nearest of the others."""
    backend, rows = part.backend, part.rows
    before, after = backend.nearest(rows, costs)[0], backend.nearest(rows, remaining)[0]
    moved = backend.xp.where(before == removed, after, before - (before > removed).astype(np.int32))
    return backend.accumulate(rows, moved, remaining.k, layout)


def costliest_row(part: Partition, costs: Costs) -> tuple[Array, Rows]:
    """The highest cost of a row that has weight, and the first row with that cost."""
    rows = part.rows
    lowest = part.backend.nearest(rows, costs)[1]
    if rows.weights is not None:
        lowest = lowest * (rows.weights > 0)
    return lowest.max(), rows[lowest.argmax().reshape(1)]


def rows_at(part: Partition, positions: Array) -> Rows:
    """Those of the sorted global `positions` that are here, on the host."""
    rows = part.rows
    local = positions - part.first_row
    return part.backend.download(rows[local[(local >= 0) & (local < len(rows))]])


def priority_rows(part: Partition, count: int, seed: int) -> tuple[Array, Array, Rows]:
    """The priorities, global positions and rows of the `count` first in a weighted draw, on the host."""
    xp, rows = part.backend.xp, part.rows
    positions = xp.arange(part.first_row, part.first_row + len(rows))
    priorities = rows.weights / uniform(positions, seed)
    first = xp.argpartition(-priorities, min(count, len(rows)) - 1)[:count]
    return part.backend.download((priorities[first], positions[first], rows[first]))


def points(part: Partition) -> tuple[Array, Array | None]:
    rows = part.rows
    return rows.numbers, rows.weights


def has_weights(part: Partition) -> bool:
    return part.weighted


def total_cost(part: Partition, costs: Costs) -> Array:
    rows = part.rows
    lowest = part.backend.nearest(rows, costs)[1].astype(np.float64)
    return (lowest if rows.weights is None else lowest * rows.weights).sum()


def tally_of_labels(part: Partition, labels: Array, k: int, layout: Layout) -> Array:
    """`labels` are those of the whole table."""
    rows = part.rows
    return part.backend.accumulate(rows, labels[part.first_row : part.first_row + len(rows)], k, layout)
