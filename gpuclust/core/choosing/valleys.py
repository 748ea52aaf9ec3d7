"""Which numeric columns have a valley: a stretch with fewer rows than lie on both sides of it."""

import math

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.core.choosing.evidence import Evidence, Values

TAIL_ROWS = 3  # for each distant row
MIN_DEPTH = 1.5  # how many times denser than the valley both of its sides must be


def columns_with_valleys(evidence: Evidence) -> NDArray[np.bool_]:
    surprises = np.array([valley_surprise(column) for column in evidence.columns])
    in_use = evidence.in_use[: len(surprises)]
    return in_use & (surprises > math.log(max(1, int(in_use.sum())) / evidence.false_alarm_rate))


def valley_surprise(column: Values) -> float:
    """About ``-log p`` of the column's clearest valley, were its values spread evenly."""
    if len(column.values) < 4 or column.coded:
        return -math.inf
    values = _unrounded(column)
    # A handful of distant rows is lost among all the places tried, so their tail is also tested alone.
    distant = column.counts * column.distant
    low, high = (TAIL_ROWS * int(distant[side].sum()) for side in (column.values < 0, column.values > 0))
    return max(map(_surprise, (values, values[:low], values[::-1][:high] * -1)))


def _surprise(values: Array) -> float:
    """The length of a run of consecutive rows measures the density there, so runs of all sizes are tried."""
    n, best, side = len(values), -math.inf, 2
    while 2 * side + 1 < n:
        stride = max(1, side // 8)
        marks, steps = values[::stride], side // stride
        spans = marks[steps:] - marks[:-steps]
        densest_before = np.minimum.accumulate(spans)
        densest_after = np.minimum.accumulate(spans[::-1])[::-1]
        for inner in {1, steps // 2}:
            places = len(marks) - 2 * steps - inner
            if places > 0:
                valleys = marks[steps + inner :][:places] - marks[steps:][:places]
                sides = np.maximum(densest_before[:places], densest_after[steps + inner :])
                depth = float((valleys / sides).max()) * steps / inner
                tries = n / side * n / (inner * stride)
                best = max(best, _log_ratio(depth, inner * stride, side) - math.log(tries))
        side = side + 1 if side < 4 else side * 2
    return best + 1.7 + 11 / math.sqrt(n or 1)  # fitted to uniform samples of 6 to 4,000 rows, the worst case


def _log_ratio(depth: float, valley_rows: int, side_rows: int) -> float:
    """The log likelihood ratio of two densities against one."""
    if depth < MIN_DEPTH:
        return -math.inf
    rows = valley_rows + side_rows
    return rows * math.log((valley_rows * depth + side_rows) / rows) - valley_rows * math.log(depth)


def _unrounded(column: Values) -> Array:
    """Sorted values with ties spread out and spikes cut down, so that neither looks like a peak."""
    counts = np.where(column.spikes, column.neighbour_counts, column.counts)
    below, above = column.reach
    value = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(value)) - (np.cumsum(counts) - counts)[value]
    return (column.values - below)[value] + (rank + 0.5) * ((below + above) / counts)[value]
