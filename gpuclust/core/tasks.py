"""What core asks of each partition, other than a pass. Arrays are on the partition's backend."""

from dataclasses import replace

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Layout, Rows
from gpuclust.backends.partitions import Partition
from gpuclust.backends.shapes import AnyCosts
from gpuclust.backends.tiling import fill_tiles, tiles


def labels(part: Partition, costs: AnyCosts, numbering: Array | None = None) -> Array:
    """Each row's cluster, renumbered by ``numbering[cluster]``."""
    nearest = part.backend.label(part.rows, costs, part.memo)
    return nearest if numbering is None else part.backend.take(numbering, nearest)


def all_costs(part: Partition, costs: AnyCosts) -> Array:
    """Float64 (n, k): each row's cost in every cluster."""
    rows, backend = part.rows, part.backend
    result = backend.xp.empty((len(rows), costs.k))

    def fill(tile: slice) -> None:
        result[tile] = backend.costs(rows[tile], costs)

    fill_tiles(backend.xp, fill, tiles(len(rows), 4 * costs.k, backend.xp))
    return result


def whole_tally(part: Partition, layout: Layout) -> Array:
    """All rows as one cluster."""
    rows = part.rows
    return part.backend.accumulate(rows, part.backend.xp.zeros(len(rows), np.int32), 1, layout)


def tally_of_nearest(part: Partition, costs: AnyCosts, layout: Layout) -> Array:
    """The clusters that the costs make, in any layout."""
    return part.backend.assign(part.rows, costs, layout, part.memo).tally


def tally_without(part: Partition, costs: AnyCosts, removed: int, remaining: Costs, layout: Layout) -> Array:
    """The clusters after the rows of one of them have gone to the nearest of the others."""
    backend, rows = part.backend, part.rows
    numbering = backend.upload(np.insert(np.arange(remaining.k, dtype=np.int32), removed, -1))
    before = backend.take(numbering, backend.label(rows, costs, part.memo))
    moved = backend.xp.where(before < 0, backend.nearest(rows, remaining)[0], before)
    return backend.accumulate(rows, moved, remaining.k, layout)


def costliest_row(part: Partition, costs: AnyCosts) -> tuple[float, Rows]:
    """The highest cost of a row that has weight, and the first row with that cost, on the host."""
    backend, rows = part.backend, part.rows
    lowest = backend.nearest(rows, costs)[1]
    if rows.weights is not None:
        lowest = lowest * (rows.weights > 0)
    cost, row = backend.download(backend.take((lowest, rows), lowest.argmax().reshape(1)))
    return float(cost[0]), row


def rows_at(part: Partition, positions: Array) -> Rows:
    """Those of the sorted global `positions` that are here."""
    backend, rows = part.backend, part.rows
    local = backend.download(positions) - part.first_row
    local = local[slice(*local.searchsorted([0, len(rows)]))]
    return rows if len(local) == len(rows) else backend.take(rows, backend.upload(local))


def priorities(part: Partition, count: int, seed: int) -> tuple[Array, Array]:
    """The priorities and global positions of the `count` first rows in a weighted draw, on the host."""
    backend, drawing = part.backend, part.backend.drawing
    drawn = drawing.priorities(part.rows.weights, part.first_row, seed)
    least = float(drawing.highest(drawn, count + 1)[0]) if len(drawn) > count else 0.0
    first = drawing.above(drawn, least)
    highest, positions = backend.download((backend.take(drawn, first), first))
    return highest, positions + part.first_row


def points(part: Partition) -> Rows:
    """The rows without their categories."""
    rows = part.rows
    return replace(rows, codes=rows.codes[:, :0])


def has_weights(part: Partition) -> bool:
    return part.weighted


def total_cost(part: Partition, costs: AnyCosts) -> Array:
    rows = part.rows
    lowest = part.backend.nearest(rows, costs)[1].astype(np.float64)
    return (lowest if rows.weights is None else lowest * rows.weights).sum()


def tally_of_labels(part: Partition, labels: Array, k: int, layout: Layout) -> Array:
    """`labels` are those of the whole table."""
    rows = part.rows
    return part.backend.accumulate(rows, labels[part.first_row : part.first_row + len(rows)], k, layout)
