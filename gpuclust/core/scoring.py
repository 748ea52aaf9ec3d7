"""A row's cluster, how sure that is, and how well the row fits any cluster. Tasks for partitions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.partitions import Partition
from gpuclust.backends.shapes import AnyCosts, ShapedCosts
from gpuclust.backends.tiling import fill_tiles, tiles
from gpuclust.core import tasks

NO_CLUSTER = -1


class Candid(NamedTuple):
    """How to read rows that were encoded without clipping, and with a level for each column's blanks.

    Attributes
    ----------
    codes : the usual code for each of theirs. The last of theirs is for a level that training did not see.
    unseen : (m,), what such a level costs in each column.
    low, high : float32 (r,), where their numbers would have been clipped.
    """

    codes: Array
    unseen: Array
    low: Array
    high: Array


def labels(part: Partition, costs: Any, numbering: Array, no_level: int | None) -> Array:
    """Int32 (n,): the public labels. Given the code `no_level`, a row that was left out as blank has none."""
    found = tasks.labels(part, costs, numbering)
    if no_level is None or not part.weighted:
        return found
    rows, xp = part.rows, part.backend.xp
    blank = (rows.weights == 0) & xp.isnan(rows.numbers).all(axis=1) & (rows.codes == no_level).all(axis=1)
    return xp.where(blank, np.int32(NO_CLUSTER), found)


def probabilities(part: Partition, costs: AnyCosts) -> Array:
    """Float64 (n, k). Costs that are not likelihoods give fuzzy memberships, in proportion to 1 / cost."""

    def of_rows(rows: Rows) -> Array:
        odds = _odds(part, rows, costs)[0].astype(np.float64)
        return (odds / odds.sum(axis=0)).T

    return _by_tile(part, costs, of_rows, (costs.k,))


def fits(part: Partition, costs: AnyCosts, candid: Candid) -> Array:
    """Float64 (n,): the log of the mixture's density or, for other costs, minus the lowest."""
    return _by_tile(part, costs, lambda rows: _scores(part, rows, costs, candid, False)[0], ())


def confidences_and_outliers(part: Partition, costs: AnyCosts, candid: Candid) -> Array:
    """Float32 (n, 2): the highest of a row's `probabilities`, and minus its `fits`."""

    def of_rows(rows: Rows) -> Array:
        fit, confidence = _scores(part, rows, costs, candid, True)
        return part.backend.xp.stack([confidence, -fit], axis=1)

    return _by_tile(part, costs, of_rows, (2,), np.float32)


def _scores(
    part: Partition, rows: Rows, costs: AnyCosts, candid: Candid, confident: bool
) -> tuple[Array, Array]:
    xp = part.backend.xp
    unseen = rows.codes == len(candid.codes) - 1
    surprise = (unseen * candid.unseen).sum(axis=1) if xp is not np or unseen.any() else 0.0
    if rows.weights is not None:  # new rows have no weights, except 0 for those with no value
        surprise = xp.where(rows.weights > 0, surprise, np.nan)
    nothing = 0 * surprise
    rows = replace(rows, codes=candid.codes.take(rows.codes))
    if isinstance(costs, ShapedCosts):
        odds, lowest = _odds(part, rows, costs)
        total = odds.sum(axis=0, dtype=np.float64)
        return xp.log(total) - lowest - surprise, 1 / total + nothing
    fit = -part.backend.nearest(rows, costs)[1].astype(np.float64) - surprise
    if not confident:
        return fit, None
    clipped = replace(rows, numbers=xp.clip(rows.numbers, candid.low, candid.high))
    return fit, 1 / _odds(part, clipped, costs)[0].sum(axis=0, dtype=np.float64) + nothing


def _odds(part: Partition, rows: Rows, costs: AnyCosts) -> tuple[Array, Array]:
    """Float32 (k, n), each cluster's odds against the row's best; and the best one's cost."""
    xp = part.backend.xp
    # Clusters run down the first axis: a minimum over a short last axis is slow.
    each = xp.minimum(xp.ascontiguousarray(part.backend.costs(rows, costs).T), np.finfo(np.float32).max)
    lowest = each.min(axis=0)
    if isinstance(costs, ShapedCosts):
        return xp.exp(lowest - each), lowest
    return xp.where(each > lowest, lowest / xp.where(each > 0, each, np.float32(1)), np.float32(1)), lowest


def _by_tile(
    part: Partition,
    costs: AnyCosts,
    of_rows: Callable[[Rows], Array],
    shape: tuple[int, ...],
    dtype: Any = np.float64,
) -> Array:
    rows, xp = part.rows, part.backend.xp
    result = xp.empty((len(rows), *shape), dtype)

    def fill(tile: slice) -> None:
        result[tile] = of_rows(rows[tile])

    fill_tiles(xp, fill, tiles(len(rows), 4 * costs.k, xp))
    return result
