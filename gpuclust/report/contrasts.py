"""How each cluster differs from the rest of the table, for each kind of column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuclust.core.statistics import Statistics, ratio
from gpuclust.model.drift import ticked_level
from gpuclust.model.outcomes import unit_of
from gpuclust.report import text
from gpuclust.report.traits import NO_VALUES, SHORT, Contrast, Trait, name_of, show_level
from gpuclust.table.derived import Tick, TimeOfDay, as_time_of_day
from gpuclust.table.scaling import Scaler
from gpuclust.table.schema import Schema
from gpuclust.table.values import Cells, Floats, as_objects, as_times

MOST, FEW = 2 / 3, 0.1  # the shares at which a cluster is said to have a level, and to lack it
DISTORTED = 0.5  # standard deviations by which extreme values may move a mean before medians are quoted
CLEARLY_RARER = 1.5  # times the effect of the most enriched level, for an absence to be the trait


@dataclass(frozen=True)
class NumberContrast(Contrast):
    """A numeric, date or ordinal column.

    Attributes
    ----------
    scaled, sd : the means and the table's standard deviation, as the model saw them.
    means : in the column's own units (days for dates, ranks for ordinals).
    distorted : whether a few extreme values, such as a typing slip, make the true means misleading.
    values, labels : some rows' true values, and their clusters.
    """

    scaled: Floats
    sd: float
    means: Floats
    distorted: bool = False
    values: Floats | None = None
    labels: NDArray[np.int32] | None = None

    @cached_property
    def effects(self) -> Floats:
        present, whole = self.present[:-1], self.present[-1]
        gaps = (self.scaled[:-1] - self.scaled[-1]) * (present > 0)
        return np.asarray(ratio(np, gaps * whole, (whole - present) * self.sd))

    @cached_property
    def quartiles(self) -> Floats:
        quartiles = np.full((len(self.means), 3), np.nan)
        if self.values is not None and self.labels is not None and len(self.values):
            for line, rows in [*members_of(self.labels).items(), (-1, np.arange(len(self.values)))]:
                ordered, at = np.sort(self.values[rows]), (len(rows) - 1) * np.array([0.25, 0.5, 0.75])
                quartiles[line] = ordered[np.floor(at).astype(int)] / 2 + ordered[np.ceil(at).astype(int)] / 2
        return quartiles

    @cached_property
    def statistic(self) -> str:
        if self.distorted and len(set(self.quartiles[:, 1].tolist())) > 1:
            return "median"
        # The mean of a straightened column, bent back, lies nearer its median than its average.
        return "typical" if self.values is None and self._scaler.knee else "average"

    @cached_property
    def quoted(self) -> Floats:
        medians = self.quartiles[:, 1] if self.statistic == "median" else self.means
        return np.where(np.isnan(medians), self.means, medians)

    @cached_property
    def spread(self) -> float:
        low, high = self._scaler.decode(self.scaled[-1] + self.sd * np.array([-0.5, 0.5])).tolist()
        return float(min(high - low, 1e308))

    def measured(
        self, cells: Cells, encoded: NDArray[Any], labels: NDArray[np.int32], weights: Floats | None
    ) -> Self:
        """With what clipping and straightening took from the means put back, going by these rows.

        So a sample only estimates the part of a mean that the model does not already know exactly.
        """
        numbers = self.column.numbers(cells)
        known = np.flatnonzero(numbers.present() & (labels >= 0))
        values, encoded, labels = numbers.values[known].astype(np.float64), encoded[known], labels[known]
        weights = np.ones(len(known)) if weights is None else weights[known]

        def mean(of: NDArray[Any]) -> Floats:
            """NaN for a cluster that these rows miss."""
            sums, totals = (
                np.bincount(labels, each, len(self.means) - 1) for each in (weights * of, weights)
            )
            return np.append(sums, sums.sum()) / np.append(totals, totals.sum())

        scaler, distorted = self._scaler, False
        with np.errstate(all="ignore"):
            true = mean(values)
            lost = true - scaler.decode(mean(encoded))
            if self.column.clipped:
                limited = values.clip(*scaler.decode(np.array([scaler.low, scaler.high])))
                distorted = bool((np.abs(true - mean(limited)) > DISTORTED * self.spread).any())
        means = self.means + np.where(np.isnan(lost), 0, lost)
        return replace(self, means=means, distorted=distorted, values=values, labels=labels)

    def typed(self, cells: Cells, rows: NDArray[np.intp]) -> list[Any]:
        numbers = self.column.numbers(cells).take(rows)
        if self.column.kind != "numeric":
            return self.in_own_type(np.where(numbers.present(), numbers.values, np.nan))
        values = as_objects(numbers.values, "number", None)
        return [value if there else None for value, there in zip(values, numbers.present(), strict=True)]

    def in_own_type(self, values: Floats) -> list[Any]:
        """Numbers, timestamps, or the nearest level of an ordinal."""
        column = self.column
        if column.levels is not None:
            ranks = np.rint(values).clip(0, len(column.levels) - 1)
            return column.levels.decode(np.nan_to_num(ranks, nan=-1).astype(int).tolist())
        if column.kind == "date" and column.format is not None:
            return list(as_times(np.rint(values * 86_400) / 86_400, "date", column.format.zone))
        return list(values.tolist())

    def show(self, value: float) -> str:
        if np.isnan(value):
            return NO_VALUES
        if self.column.kind == "numeric":
            return text.with_unit(text.number(value, self.spread), *self.unit)
        (own,) = self.in_own_type(np.array([value]))
        if self.column.kind == "ordinal":
            return show_level(own)
        return str(own.strftime("%b %Y" if self.spread > 180 else "%d %b %Y" + " %H:%M" * (self.spread < 3)))

    def plainly(self, cluster: int) -> str:
        where = f"near {self.show(self.quoted[cluster])}" if self.present[cluster] else "left blank"
        return f"{name_of(self.column, SHORT)} {where}"

    def distance(self, clusters: list[int]) -> float:
        return float(np.ptp(self.scaled[clusters]) / self.sd) if self.sd else 0.0

    def versus(self) -> str:
        return " vs ".join(map(self.show, self.quoted[:2]))

    @property
    def unit(self) -> tuple[str, str]:
        return unit_of(self.column.format)

    @property
    def _scaler(self) -> Scaler:
        assert self.column.scaler is not None
        return self.column.scaler

    def _trait(self, cluster: int, longest: int) -> Trait:
        effect, name = float(self.effects[cluster]), name_of(self.column, longest)
        if self.column.kind == "date":
            label = f"{name}: {'later' if effect > 0 else 'earlier'}"
        else:
            label = f"{'high' if effect > 0 else 'low'} {name}"
        value, overall = quoted = self.quoted[[cluster, -1]]
        evidence = f"{self.statistic} {self.show(value)} vs {self.show(overall)} overall"
        own, own_overall = self.in_own_type(quoted)
        return Trait(None, own, own_overall, effect, label, evidence, defining=True)

    def _cell(self, line: int) -> tuple[str, str]:
        return self.show(self.quoted[line]), ""


@dataclass(frozen=True)
class LevelContrast(Contrast):
    """A categorical column, with the weight at each of its levels."""

    counts: Floats

    @property
    def statistic(self) -> str:
        return "most common"

    @property
    def labels(self) -> tuple[Any, ...]:
        assert self.column.levels is not None
        return self.column.levels.labels

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(ratio(np, self.counts, self.present[:, None]))

    @cached_property
    def level_effects(self) -> Floats:
        """(k, levels)"""
        rest = self.present[-1] - self.present[:-1]
        others = ratio(np, self.counts[-1] - self.counts[:-1], rest[:, None])
        own, other = (np.arcsin(np.sqrt(shares.clip(0, 1))) for shares in (self.shares[:-1], others))
        return np.asarray(2 * (own - other) * ((rest > 0) & (self.present[:-1] > 0))[:, None])

    @cached_property
    def telling(self) -> NDArray[np.intp]:
        """(k,): the level that says most of each cluster. What it has is clearer than what it lacks."""
        effects, clusters = self.level_effects, np.arange(len(self.counts) - 1)
        had, lacked = effects.argmax(axis=1), effects.argmin(axis=1)
        lacks = (self.shares[clusters, lacked] <= FEW) & (self.shares[clusters, had] < MOST)
        lacks &= -effects[clusters, lacked] > CLEARLY_RARER * effects[clusters, had]
        return np.where(lacks, lacked, had)

    @cached_property
    def effects(self) -> Floats:
        return np.take_along_axis(self.level_effects, self.telling[:, None], axis=1)[:, 0]

    @cached_property
    def cell_effects(self) -> Floats:
        """The effect of each cluster's mode, unless that is just the table's mode with a larger share."""
        clusters, modes = np.arange(len(self.counts) - 1), self.shares.argmax(axis=1)
        own = modes[:-1]
        unusual = (own != modes[-1]) | (self.shares[clusters, own] >= 2 * self.shares[-1, own])
        return np.asarray(self.level_effects[clusters, own].clip(min=0) * unusual)

    def typed(self, cells: Cells, rows: NDArray[np.intp]) -> list[Any]:
        assert self.column.levels is not None
        levels = self.column.levels
        return levels.decode(levels.find(cells.labels.values)[cells.labels.codes[rows]])

    def plainly(self, cluster: int) -> str:
        level = int(self.shares[cluster].argmax())
        if not self.present[cluster]:
            return f"{name_of(self.column, SHORT)} left blank"
        return self._phrase(level, "" if self.shares[cluster, level] >= MOST else "often ", SHORT)

    def distance(self, clusters: list[int]) -> float:
        shares = self.shares[clusters]
        return 2 * float(np.ptp(shares, axis=0).max()) if np.ptp(shares.argmax(axis=1)) else 0.0

    def versus(self) -> str:
        first, second = self.shares[:2].argmax(axis=1).tolist()
        if first != second and self.shares[[0, 1], [first, second]].min() >= 0.5:
            return " vs ".join(show_level(self.labels[at], SHORT) for at in (first, second))
        level = int(np.abs(self.shares[0] - self.shares[1]).argmax())
        shares = " vs ".join(map(text.percent, self.shares[:2, level]))
        return f"{show_level(self.labels[level], SHORT)} in {shares}"

    def _trait(self, cluster: int, longest: int) -> Trait:
        level, effect, shares = int(self.telling[cluster]), float(self.effects[cluster]), self.shares[cluster]
        share, overall = self.shares[[cluster, -1], level].tolist()
        evidence = f"{text.percent(share)} vs {text.percent(overall)} overall"
        if effect >= 0:
            defining = share >= MOST
            label = self._phrase(level, "" if defining else "more often ", longest)
        else:
            defining, commonest = True, np.argsort(-shares, kind="stable")[:2]
            if shares[commonest].sum() >= 1 - FEW and level not in commonest:
                either = " or ".join(show_level(self.labels[at], longest) for at in commonest)
                label = f"{name_of(self.column, longest)}: {either}"
            else:
                label = self._phrase(level, "other than ", longest)
            evidence = f"{show_level(self.labels[level], SHORT)} in {evidence}"
        blank = self.labels[level] is None  # says how the form was filled in, not who filled it in
        return Trait(self.labels[level], share, overall, effect, label, evidence, defining and not blank)

    def _cell(self, line: int) -> tuple[str, str]:
        level = int(self.shares[line].argmax())
        return show_level(self.labels[level], 20), f"{text.percent(self.shares[line, level])} of rows"

    def _phrase(self, level: int, qualifier: str, longest: int) -> str:
        name = name_of(self.column, longest)
        if self.labels[level] is None:
            return f"{name} filled in" if qualifier == "other than " else f"{name} {qualifier}left blank"
        return f"{name}: {qualifier}{show_level(self.labels[level], longest)}"


@dataclass(frozen=True)
class TickContrast(LevelContrast):
    """A tick box, or one item of a set. `ticked` is the level that means yes."""

    ticked: int

    @property
    def statistic(self) -> str:
        return "ticked"

    @cached_property
    def telling(self) -> NDArray[np.intp]:
        return np.full(len(self.counts) - 1, self.ticked)

    @cached_property
    def cell_effects(self) -> Floats:
        return self.effects

    def plainly(self, cluster: int) -> str:
        return self._said(self.shares[cluster, self.ticked] >= 0.5, "", SHORT)

    def versus(self) -> str:
        return " vs ".join(map(text.percent, self.shares[:2, self.ticked]))

    def _trait(self, cluster: int, longest: int) -> Trait:
        effect, (share, overall) = (
            float(self.effects[cluster]),
            self.shares[[cluster, -1], self.ticked].tolist(),
        )
        defining = share >= MOST if effect > 0 else share <= FEW
        qualifier = "" if defining else "more often " if effect > 0 else "less often "
        label = self._said(effect > 0 or not defining, qualifier, longest)
        evidence = f"ticked by {text.percent(share)} vs {text.percent(overall)} overall"
        return Trait(self.labels[self.ticked], share, overall, effect, label, evidence, defining)

    def _cell(self, line: int) -> tuple[str, str]:
        return text.percent(self.shares[line, self.ticked]), ""

    def _said(self, ticked: bool, qualifier: str, longest: int) -> str:
        tick = self.column.derivation
        item, no = (show_level(tick.item, longest), "no ") if isinstance(tick, Tick) else ("ticked", "not ")
        return f"{name_of(self.source, longest)}: {qualifier if ticked else no}{item}"


@dataclass(frozen=True)
class ClockContrast(NumberContrast):
    """Times of day, in seconds."""

    def in_own_type(self, values: Floats) -> list[Any]:
        return list(map(as_time_of_day, values))

    def show(self, value: float) -> str:
        return NO_VALUES if np.isnan(value) else f"{as_time_of_day(value):%H:%M}"

    def _trait(self, cluster: int, longest: int) -> Trait:
        label = f"{name_of(self.column, longest)}: around {self.show(self.quoted[cluster])}"
        return super()._trait(cluster, longest)._replace(label=label)


def members_of(labels: NDArray[np.int32]) -> dict[int, NDArray[np.intp]]:
    """The positions of the rows of each cluster that has any."""
    counts = np.bincount(labels + 1)
    order = np.argsort((labels + 1).astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort
    groups = np.split(order, counts.cumsum()[:-1])[1:]
    return {cluster: positions for cluster, positions in enumerate(groups) if len(positions)}


def find_contrasts(schema: Schema, clusters: Statistics, used: bool = True) -> list[Contrast]:
    """A contrast for each encoded column."""
    whole = clusters.total()
    lines = Statistics(np.concatenate([clusters.values, whole.values]), clusters.columns)
    sds = np.sqrt(ratio(np, whole.numeric_scatter, whole.present))[0].tolist()
    sources = {feature.name: column for column in schema.used for feature in column.features}
    contrasts: list[Contrast] = []
    for column, present, scaled, sd in zip(schema.numeric, lines.present.T, lines.means.T, sds, strict=True):
        assert column.scaler is not None
        source, means = sources[column.name], np.where(present > 0, column.scaler.decode(scaled), np.nan)
        kind = ClockContrast if isinstance(column.derivation, TimeOfDay) else NumberContrast
        contrasts.append(kind(column, source, used, lines.weights, present, scaled, sd, means))
    starts = clusters.columns.layout.level_starts
    for column, start, stop in zip(schema.categorical, starts, starts[1:], strict=False):
        counts, ticked = lines.counts[:, start:stop], ticked_level(column)
        fields = (column, sources[column.name], used, lines.weights, counts.sum(axis=1), counts)
        contrasts.append(LevelContrast(*fields) if ticked is None else TickContrast(*fields, ticked))
    return contrasts
