"""Whether two tables are spread alike, column by column: the population stability index (PSI).

A number has ten bins, cut at the deciles of the older table, and a category has one for each level. Each
has two more, for levels that the model does not know and for blanks. A change is reported only if it is
both large and more than chance.
"""

from collections.abc import Hashable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.core.statistics import ratio
from gpuclust.table.columns import Column
from gpuclust.table.derived import Tick, TimeOfDay
from gpuclust.table.encoding import Notes
from gpuclust.table.histograms import BINS, LEAST_ROWS, Histograms
from gpuclust.table.schema import Schema
from gpuclust.table.values import Floats, spell

LARGE_PSI = 0.1  # the usual limit of "no real change"
LARGE_SHIFT = 0.03  # from 1/2, the chance that a new number exceeds an old one: a tenth of a deviation
FALSE_ALARMS = 0.05  # an upper bound on the chance of any warning for two draws from one population
MOST_NAMED = 10
LEAST_SHARE = 1e-4  # stands in for an empty bin, whose logarithm is infinite


class Drift(NamedTuple):
    """By feature, numbers first: the PSI, and by name how those have changed that have."""

    psi: Floats
    changes: dict[Hashable, str]


def measure_drift(schema: Schema, old: Histograms, new: Histograms) -> Drift:
    features, r = (*schema.numeric, *schema.categorical), len(schema.numeric)
    widths = np.array([BINS] * r + list(schema.level_counts))
    owners = np.concatenate([np.repeat(np.arange(len(widths)), widths), *[np.arange(len(widths))] * 2])
    before, after = (_shares(each, owners, schema) for each in (old, new))
    terms, chance = _compare(before, after, old.counted, new.counted, owners)
    psi, limit = np.bincount(owners, terms), FALSE_ALARMS / (len(features) + r + 1)
    changed = (psi >= LARGE_PSI) & (chance < limit)

    # PSI ignores the order of the bins, so a modest rise in every value is looked for apart.
    lows, highs = (each[: r * BINS].reshape(r, BINS) for each in (before, after))
    filled_before, filled_after = lows.sum(axis=1), highs.sum(axis=1)
    above = ((lows.cumsum(axis=1) - lows / 2) * highs).sum(axis=1)
    shift = ratio(np, above - filled_before * filled_after / 2, filled_before * filled_after)
    n_before, n_after = old.counted * filled_before, new.counted * filled_after
    squared_z = 12 * shift**2 * ratio(np, n_before * n_after, n_before + n_after)
    shifted = (np.abs(shift) >= LARGE_SHIFT) & (squared_z > NormalDist().inv_cdf(limit / 4) ** 2)
    changed[:r] |= shifted

    changes = {}
    for at in np.flatnonzero(changed & (min(old.n_rows, new.n_rows) >= LEAST_ROWS)).tolist():
        own = owners == at
        direction = np.sign(shift[at]) * shifted[at] if at < r else 0
        changes[features[at].name] = _change(features[at], before[own], after[own], terms[own], direction)
    return Drift(psi, changes)


def drift_warnings(schema: Schema, baseline: Histograms | None, notes: Notes) -> list[str]:
    """What `predict` says of new rows. A value far out of range is named even in a single row."""
    new, found = notes.histograms, notes.drifted
    if baseline is not None and new is not None and new.counted:
        found = measure_drift(schema, baseline, new).changes | found
    changes = [f"{name!r} ({how})" for name, how in found.items()]
    more = f" and {len(changes) - MOST_NAMED:,} more columns" * (len(changes) > MOST_NAMED)
    return [f"columns have drifted since training: {', '.join(changes[:MOST_NAMED])}{more}"] * bool(changes)


def ticked_level(feature: Column) -> int | None:
    """The level that means yes, if the feature is a tick box or an item of a set."""
    if feature.levels is None or not (feature.levels.is_tick or isinstance(feature.derivation, Tick)):
        return None
    return next(
        (at for at, label in enumerate(feature.levels.labels) if label is not None and label is not False),
        None,
    )


def size_warnings(old: NDArray[Any], new: NDArray[Any], n_features: int) -> list[str]:
    """A sentence if the clusters' shares of the rows have changed."""
    n_old, n_new = float(old.sum()), float(new.sum())
    before, after = ratio(np, old, n_old), ratio(np, new, n_new)
    terms, (chance,) = _compare(before, after, n_old, n_new, np.zeros(len(old), np.intp))
    if terms.sum() < LARGE_PSI or min(n_old, n_new) < LEAST_ROWS or chance >= FALSE_ALARMS / (n_features + 1):
        return []
    most = int(np.abs(after - before).argmax())
    moved = f"{np.abs(after - before).sum() / 2:.0%} of the rows have shifted between clusters"
    return [f"at least {moved}; cluster {most} went {_from_to(before[most], after[most])}"]


def _shares(histograms: Histograms, owners: NDArray[np.intp], schema: Schema) -> Floats:
    """Of all rows. Gaps are counted exactly, and the values that were sampled share the rest."""
    values, gaps = histograms.values.copy(), histograms.gaps / max(histograms.n_rows, 1)
    start = BINS * len(schema.numeric)
    for feature, count in zip(schema.categorical, schema.level_counts, strict=True):
        if feature.levels is not None and None in feature.levels.labels:  # blanks are a level, and a gap too
            values[start + feature.levels.labels.index(None)] = 0
        start += count
    own = owners[: len(values)]
    values *= ratio(np, (1 - gaps.sum(axis=0)).clip(min=0), np.bincount(own, values))[own]
    return np.concatenate([values, gaps.ravel()])


def _compare(
    before: Floats, after: Floats, n_before: float, n_after: float, owners: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """Each bin's part of the PSI, and for each owner at most the chance of so large a G statistic."""
    terms = (after - before) * np.log(np.maximum(after, LEAST_SHARE) / np.maximum(before, LEAST_SHARE))
    pooled = (n_before * before + n_after * after) / max(n_before + n_after, 1)
    surprise = sum(
        2 * n * shares * np.log(np.where(shares > 0, ratio(np, shares, pooled), 1))
        for n, shares in ((n_before, before), (n_after, after))
        if n
    )
    degrees = np.maximum(np.bincount(owners, pooled > 0) - 1, 1)
    return terms, _tail_bound(np.bincount(owners, surprise + np.zeros(len(owners))), degrees)


def _tail_bound(statistic: NDArray[Any], degrees: NDArray[Any]) -> Floats:
    """Chernoff's upper bound on the chance that a chi-squared variable is this large."""
    excess = np.maximum(statistic / degrees, 1.0)
    return np.asarray(np.exp(degrees / 2 * (np.log(excess) + 1 - excess)))


def _change(feature: Column, before: Floats, after: Floats, terms: Floats, direction: float) -> str:
    """In words, going by the bin that has changed most."""
    most, new, blank = int(terms.argmax()), len(terms) - 2, len(terms) - 1
    ticked = ticked_level(feature)
    if ticked is not None and most != new and (feature.derivation is None or most != blank):
        return f"ticks went {_from_to(before[ticked], after[ticked])} of the rows"
    if after[blank] == 1:
        return "it is empty"
    if most >= new and terms[most] >= LARGE_PSI / 2:
        gap = "blanks" if most == blank else "new levels"
        return f"{gap} went {_from_to(before[most], after[most])} of the rows"
    if feature.kind == "categorical" and feature.levels is not None and most < new:
        return (
            f"{spell(feature.levels.labels[most])!r} went {_from_to(before[most], after[most])} of the rows"
        )
    timed = feature.kind == "date" or isinstance(feature.derivation, TimeOfDay)
    lower, higher = ("earlier", "later") if timed else ("lower", "higher")
    return f"its values are {('spread differently', higher, lower)[int(direction)]}"


def _from_to(before: float, after: float) -> str:
    return f"from {before:.0%} to {after:.0%}"
