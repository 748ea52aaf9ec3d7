"""How a numeric column's values become encoded numbers, and how that is fitted."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import WILD
from gpuclust.errors import InputError
from gpuclust.table.distributions import Distributions
from gpuclust.table.matrices import TILE_CELLS, Summary, compress
from gpuclust.table.options import ColumnOptions
from gpuclust.table.values import Floats
from gpuclust.threads import map_in_threads

FAR_FROM_ZERO = 2.0**20  # spreads, past which a column is measured from one of its own values
WEIGHTLESS_REACH = 2.0**10  # times the training range; any further would cost the totals precision

TAIL = 0.01
CLIP = 3.0
FEW_ROWS = 10  # from here on at least one row is winsorised at each end, or one typo would set the scale

RATING = 10

SOFT_LIMIT = 4.0
SKEWED = 1.0  # a column that is more skewed than this is bent,
STRAIGHTER = 0.6  # if that leaves less than this share of its skew
SKEW_TAIL = 0.001  # which is measured without the highest values, so that a typo decides nothing

# A distant group is spared from clipping. It needs this many rows, this share, and a gap of this many sd.
GROUP_ROWS = 5
GROUP_SHARE = 0.002
GROUP_GAP = 0.5
# Its interquartile range over its distance from the other rows: a few rows are compact by chance.
WIDTH_A_ROW, MOST_WIDTH = 0.07, 0.75
# In a heavy tail, n rows all lie r times as far out as the one before with a chance near r^(-3n).
TAIL_SURPRISE = 3.5  # the least n log r

_DECILES = np.arange(1, 10)[:, None] / 10


class Range(IntEnum):
    """What the robust scale may do about a column's far values."""

    BOUNDED = 0  # nothing: no value of a rating is a slip
    OPEN = 1  # limit them
    AMOUNT = 2  # limit them, and straighten a long tail


@dataclass(frozen=True)
class Scaler:
    """x is encoded as ``clip((u - centre) / spread, low, high)``, where u is ``x - origin``.

    Attributes
    ----------
    origin : 0, or a typical value if the column is so far from 0 that `centre` would lose digits.
    least, most : the range of the training values, encoded but not clipped.
    knee : if not 0, u is ``asinh(x / knee)``, which is straight below the knee and a logarithm above.
    soft : whether a number beyond a limit keeps ``log(1 + excess)`` of its excess.
    deciles : of the encoded sample, to notice drift.
    """

    origin: float
    centre: float
    spread: float
    low: float = -WILD
    high: float = WILD
    least: float = 0.0
    most: float = 0.0
    knee: float = 0.0
    soft: bool = False
    deciles: tuple[float, ...] = ()

    def place(self, value: float) -> float:
        """One value, encoded but not clipped."""
        bent = math.asinh(value / self.knee) if self.knee else float(value - self.origin)
        return (bent - self.centre) * (1 / self.spread)

    def decode(self, numbers: NDArray[Any]) -> Floats:
        scaled = numbers.astype(np.float64)
        if self.soft:
            excess = scaled - scaled.clip(self.low, self.high)
            scaled += np.copysign(np.expm1(np.abs(excess)), excess) - excess
        bent = scaled * self.spread + self.centre
        return self.knee * np.sinh(bent) if self.knee else float(self.origin) + bent

    def bound(self, weightless: bool = False) -> float:
        """An upper bound on the size of the encoded training numbers, which float32 may round up."""
        least, most = (-WILD, WILD) if weightless else (self.least, self.most)
        reach = max(-max(least, self.low), min(most, self.high), 0.0)
        return (reach + self.soft * math.log1p(max(-least, most, reach) - reach)) * (1 + 2.0**-20)


def ratings(found: Distributions, summary: Summary) -> list[bool]:
    """Which columns are a rating scale: whole numbers from 0 to 10, or -5 to 5, and no rare count."""
    short = (summary.low >= -RATING // 2) & (summary.high <= RATING) & np.equal(found.offsets, 0)
    if not (short := short & found.whole).any():
        return [False] * len(found)
    zeros = np.vecdot(found.sorted == 0, found.weights) / np.maximum(found.weights.sum(axis=1), 1e-300)
    return list((short & (zeros < np.where(summary.high <= RATING // 2, 0.95, 0.75))).tolist())


def fit_scalers(
    found: Distributions,
    summary: Summary,
    ranges: Mapping[int, tuple[Hashable, Range]],
    options: ColumnOptions,
    weightless: bool,
) -> dict[int, Scaler]:
    """A scaler for each line in `ranges`, which gives its column's name too.

    The robust scale comes from the distributions, and the others from the `summary` of all rows.
    `weightless` rows were not surveyed and may hold anything, so they get limits to stay within.
    """
    if not ranges:
        return {}
    scale, kinds = options.scale, np.zeros(len(found), int)
    kinds[list(ranges)] = [kind for _, kind in ranges.values()]
    straighten, limited = options.straighten and scale == "robust", kinds != Range.BOUNDED
    with np.errstate(all="ignore"):
        width, knee = summary.high - summary.low, np.zeros(len(found))
        if straighten:
            found, summary, knee = _straightened(found, summary, kinds == Range.AMOUNT)
        fitted = (
            _robust_scales(found, limited, straighten)
            if scale == "robust"
            else _plain_scales(found, summary, scale)
        )
        if options.order_free and scale == "robust":  # its weights were added up batch by batch
            fitted[:2] = _rounded(fitted[:2], fitted[1])
        constant = ~(width > 0)
        for line in np.flatnonzero(constant | (fitted[1] == 0)).tolist():  # the sample has one value at most
            fitted[:, line] = 0.0, 1.0 if constant[line] else width[line], -WILD, WILD
        centre, spread, low, high = fitted
        _check_spreads(spread, width, scale, ranges)
        middle = np.where(width == 0, summary.low, found.frame[0])
        far = np.abs(middle) > FAR_FROM_ZERO * np.where(constant, spread, np.minimum(spread, width))
        far &= np.equal(found.offsets, 0) & (knee == 0)
        origin, centre = middle * far, np.where(far, centre, middle + centre)
        ranks = _DECILES * found.weights.sum(axis=1)
        marks = np.concatenate([summary[:2], _ranked(found.sorted, found.weights, ranks)])
        marks = np.where(width >= 0, (marks - origin - centre) * (1 / spread), 0.0).clip(-WILD, WILD)
        least, most = marks[:2]
        if weightless:
            reach = WEIGHTLESS_REACH * np.maximum(np.maximum(-least, most), 1.0)
            low, high = np.maximum(low, -reach), np.minimum(high, reach)
        deciles = compress(marks[2:], low, high) if straighten else marks[2:].clip(low, high)
    origins = [offset or own or 0 for offset, own in zip(found.offsets, origin.tolist(), strict=True)]
    fields = np.array([centre, spread, low, high, least, most, knee]).tolist()
    fields += (limited & straighten).tolist(), map(tuple, deciles.astype(np.float32).T.tolist())
    scalers = list(map(Scaler, origins, *fields))
    return {line: scalers[line] for line in ranges}


def _check_spreads(
    spread: Floats, width: Floats, scale: str | None, ranges: Mapping[int, tuple[Hashable, Range]]
) -> None:
    unfit = ~((spread > 1e-307) & (spread < np.inf))
    unsquarable = scale is None and (width > 0) & ~((width > 1 / WILD) & (width < WILD))
    for line in filter(ranges.__contains__, np.flatnonzero(unfit | unsquarable).tolist()):
        cause = f"{width[line]:.3g}, which float32 cannot square; use another scale"
        cause = "more, or less, than float64 can scale; rescale it" if unfit[line] else cause
        raise InputError(f"column {ranges[line][0]!r} spans {cause}", column=ranges[line][0])


def robust_scale(values: Floats, weights: Floats, limited: NDArray[np.bool_], soft: bool = False) -> Floats:
    """Lines of the mean and sd of values winsorised at 1% and 99%, and of limits in sd from that mean.

    A hard limit moves out if a group of rows lies beyond it. Each line of `values` is sorted, and small
    enough to square. `weights` has as many lines, or one for all. Lines that are not `limited` get
    their plain mean and sd.
    """
    rows = _as_rows(weights)
    total = rows.sum(axis=1)
    tail, group = _tail(total, TAIL), _least_group(total)
    ranks = [tail, total - tail, 0.25 * total, 0.75 * total, group, total - group + 1]
    first, last, lower, upper, low_group, high_group = _ranked(values, rows, np.array(ranks))
    # If nearly all values are equal, the tails are all there is.
    first, last = np.where(limited & (first < last), [first, last], [[-np.inf], [np.inf]])[:, :, None]
    tamed = np.maximum(values, first)
    centre = np.vecdot(np.minimum(tamed, last, out=tamed), rows) / total
    tamed -= centre[:, None]
    spread = np.sqrt(np.vecdot(np.square(tamed, out=tamed), rows) / total)

    limits = np.tile(np.where(limited, SOFT_LIMIT if soft else CLIP, WILD), (2, 1))
    # In a column of mostly one value, any other would pass for a distant group.
    movable = limited & (lower < upper) & (not soft)
    for limit, side, edge in zip(limits, (-1, 1), (low_group, high_group), strict=True):
        lines = np.flatnonzero(movable & (side * (edge - centre) > CLIP * spread))
        if not len(lines):
            continue
        scores = (side * (values[lines] - centre[lines, None]) / spread[lines, None])[:, ::side]
        inside = scores <= (side * (edge - centre) / spread)[lines, None]
        gaps = (np.diff(scores) > GROUP_GAP) & (scores[:, 1:] > CLIP) & inside[:, :-1]
        for at in np.flatnonzero(gaps.any(axis=1) & (scores[:, -1] > CLIP + GROUP_GAP)).tolist():
            own = rows[lines[at] % len(rows), ::side]
            limit[lines[at]] = _upper_limit(scores[at, own > 0], own[own > 0])
    return np.array([centre, spread, -limits[0], limits[1]])


def _robust_scales(found: Distributions, limited: NDArray[np.bool_], soft: bool) -> Floats:
    """`robust_scale` of all columns, with the centre measured from the median. A few fit in the cache."""

    def of_some(lines: slice) -> Floats:
        weights = found.weights if len(found.weights) == 1 else found.weights[lines]
        with np.errstate(all="ignore"):
            return robust_scale(found.tamed(found.sorted[lines], lines), weights, limited[lines], soft)

    step = max(1, TILE_CELLS // found.sorted.shape[1])
    fitted = np.hstack(map_in_threads(of_some, [slice(at, at + step) for at in range(0, len(found), step)]))
    fitted[:2] *= found.frame[1]
    return fitted


def _straightened(
    found: Distributions, summary: Summary, amounts: NDArray[np.bool_]
) -> tuple[Distributions, Summary, Floats]:
    """With the long-tailed amounts bent, and each column's knee."""
    values, rows = found.sorted.astype(np.float64), _as_rows(found.weights)
    total, positive = rows.sum(axis=1), np.vecdot(values > 0, rows)
    ranks = np.broadcast_arrays(TAIL * total, total - _tail(total, SKEW_TAIL), total - 0.75 * positive)
    first, last, knee = _ranked(values, rows, np.array(ranks))[:, :, None]
    values = values.clip(np.minimum(first, 0), last) / knee
    skew, bent_skew = _skew(values, rows), _skew(np.arcsinh(values), rows)
    bent = amounts & np.equal(found.offsets, 0) & (first[:, 0] >= 0) & (knee[:, 0] > 0)
    bent &= (skew > SKEWED) & (np.abs(bent_skew) < STRAIGHTER * skew)
    knee = np.where(bent, knee[:, 0], 0.0)
    if not bent.any():
        return found, summary, knee
    low, high = np.where(bent, np.arcsinh(summary[:2] / knee), summary[:2])
    cells = np.where(bent[:, None], np.arcsinh(found.cells / knee[:, None]), found.cells)
    return Distributions(cells, found.row_weights, found.offsets), summary._replace(low=low, high=high), knee


def _skew(values: Floats, rows: Floats) -> Floats:
    shares = rows / rows.sum(axis=1, keepdims=True)
    deviations = values - np.vecdot(values, shares)[:, None]
    squares = deviations * deviations
    return np.asarray(np.vecdot(squares * deviations, shares) / np.vecdot(squares, shares) ** 1.5)


def _as_rows(weights: Floats) -> Floats:
    """Whole weights count rows. Others only say how rows compare, so their mean is one row."""
    repeats = (weights == np.rint(weights)).all(axis=1, keepdims=True)
    if repeats.all():
        return weights
    mean = weights.sum(axis=1, keepdims=True) / (weights > 0).sum(axis=1, keepdims=True)
    return weights / np.where(repeats, 1.0, mean)


def _ranked(values: Floats, rows: Floats, ranks: Floats) -> Floats:
    """For each line of `ranks`, the value in each line of `values` at which that many rows are reached."""
    reached = np.cumsum(rows, axis=1)
    places = reached[0].searchsorted(ranks) if len(rows) == 1 else (reached < ranks[:, :, None]).sum(axis=2)
    return np.asarray(values[np.arange(len(values)), np.minimum(places, values.shape[1] - 1)])


def _tail(total: Floats, share: float) -> Floats:
    return np.asarray(np.maximum(share * total, 1.5 * (total >= FEW_ROWS)))


def _plain_scales(found: Distributions, summary: Summary, scale: str | None) -> Floats:
    """Lines of the mean's distance from the median, of the spread, and of limits that are never reached."""
    mean, unit = summary.total / summary.weight, found.frame[2]
    sd = np.sqrt(summary.squares / summary.weight - mean * mean) * unit
    spread = {"zscore": _rounded(sd, sd), "minmax": summary.high - summary.low, None: np.ones_like(sd)}[scale]
    spread, limit = np.where((sd > 0) & (sd < np.inf), spread, np.inf), np.full(len(found), WILD)
    return np.array([_rounded(mean * unit, sd), spread, -limit, limit])


def _rounded(values: Floats, sd: Floats) -> Floats:
    """Without the last bits of their sums, which makes them the same however the rows were split."""
    step = np.ldexp(1.0, np.frexp(sd)[1] - 30)
    return np.asarray(np.rint(values / step) * step)


def _least_group(total: Any) -> Any:
    return np.maximum(GROUP_ROWS, GROUP_SHARE * total)


def _upper_limit(scores: Floats, rows: Floats) -> float:
    """3 sd, unless a compact group of differing values lies beyond an empty stretch.

    Then the limit is the group's far edge, but no further than where the group would weigh as much as
    all other rows. A typo is too few rows for that, a code like 99999 too few values, and a long tail
    has no such edge.
    """
    total, limit = rows.sum(), CLIP
    least_size = _least_group(total)
    start = max(1, int(np.searchsorted(scores, CLIP, side="right")))
    gaps, beyond = np.diff(scores[start - 1 :]), np.cumsum(rows[start:][::-1])[::-1]
    for place in np.flatnonzero((gaps > GROUP_GAP) & (beyond >= least_size)):
        first = start + place
        # The group ends with the column, or at the next gap of like width.
        for length in (len(gaps), *np.flatnonzero(gaps[place + 1 :] > gaps[place] / 2)[:1] + 1):
            group, reached = scores[first:][:length], np.cumsum(rows[first:][:length])
            size = reached[-1]
            lower, upper = group[np.searchsorted(reached, (0.25 * size, 0.75 * size))]
            distance, overhang = lower - scores[first - 1], scores[first - 1] - limit
            compact = 0 < upper - lower < distance * min(MOST_WIDTH, WIDTH_A_ROW * size)
            apart = distance > overhang and scores[first - 1] < lower * np.exp(-TAIL_SURPRISE / size)
            if size >= least_size and compact and apart:
                limit = max(limit, min(upper + 3 * (upper - lower), np.sqrt(total / size)))
                break
    return float(limit)
