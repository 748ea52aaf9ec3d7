"""One column at a time: how each cluster differs from the rest of the table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.core.statistics import Statistics, ratio
from gpuclust.report import text
from gpuclust.table.schema import Column, Schema
from gpuclust.table.values import Cells, as_objects, as_times, spell

Floats: TypeAlias = NDArray[np.float64]

LONG, SHORT = 80, 28  # characters of a column's name or a level, in a trait and in a cluster's name
MOST, FEW = 2 / 3, 0.1  # the shares at which a cluster is said to have a level, and to lack it
DISTORTED = 0.5  # standard deviations by which extreme values may move a mean before medians are quoted
CLEARLY_RARER = 1.5  # times the effect of the most enriched level, for an absence to be the trait


class Trait(NamedTuple):
    """One cluster in one column.

    Attributes
    ----------
    level : the category in question, or None for a number.
    value, overall : the mean or the level's share, in the cluster and in the whole table.
    effect : how far the cluster is from all other rows: in standard deviations, or Cohen's h for shares.
    label, evidence : such as "high income" and "average 105,000 vs 56,000 overall".
    defining : whether the label holds for most of the cluster's rows, so that it may name the cluster.
    """

    level: Any
    value: Any
    overall: Any
    effect: float
    label: str
    evidence: str
    defining: bool


def name_of(column: Column) -> str:
    name = column.name
    return f"column {name}" if isinstance(name, int) else text.printable(str(name).strip()) or "(unnamed)"


def show_level(level: Any) -> str:
    return text.printable(spell(level)) or "missing"


@dataclass(frozen=True)
class NumberContrast:
    """A numeric, date or ordinal column. Arrays have a line for each cluster, then one for the table.

    Attributes
    ----------
    present : the weight of the cells that hold a value.
    scaled, sd : the means and the table's standard deviation, as the model saw them.
    means, quartiles : in the column's own units (days for dates, ranks for ordinals). Quartiles need rows.
    """

    column: Column
    used: bool
    present: Floats
    scaled: Floats
    sd: float
    means: Floats
    quartiles: Floats

    @cached_property
    def effects(self) -> Floats:
        """(k,)"""
        present, whole = self.present[:-1], self.present[-1]
        gaps = (self.scaled[:-1] - self.scaled[-1]) * (present > 0)
        return np.asarray(ratio(np, gaps * whole, (whole - present) * self.sd))

    @property
    def cell_effects(self) -> Floats:
        """(k,): the effect of what `cell` shows."""
        return self.effects

    @cached_property
    def by_median(self) -> bool:
        """Whether a few extreme values, such as a typing slip, make the true means misleading."""
        shifts = np.abs(self.means - self.decode(self.scaled))
        return bool((shifts > DISTORTED * self.spread).any() and len(set(self.quartiles[:, 1].tolist())) > 1)

    @property
    def quoted(self) -> Floats:
        return self.quartiles[:, 1] if self.by_median else self.means

    @property
    def spread(self) -> float:
        assert self.column.scaler is not None
        return min(self.sd * self.column.scaler.spread, 1e308)

    def decode(self, scaled: Floats) -> Floats:
        assert self.column.scaler is not None
        return self.column.scaler.decode(scaled)

    def measured(self, cells: Cells, members: list[NDArray[np.intp]]) -> "NumberContrast":
        """With quartiles of these rows, and with what clipping took from their means put back.

        So a sample only estimates the part of a mean that the model does not already know exactly.
        """
        assert self.column.scaler is not None
        numbers = self.column.numbers(cells)
        values = np.where(numbers.present(), numbers.values, np.nan).astype(np.float64)
        means, quartiles = self.means.copy(), self.quartiles.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            limits = self.decode(np.array([self.column.scaler.low, self.column.scaler.high]))
            for line, group in enumerate([*(values[rows] for rows in members), values]):
                if len(group := np.sort(group[~np.isnan(group)])):
                    means[line] += (group - group.clip(*limits)).mean()
                    at = (len(group) - 1) * np.array([0.25, 0.5, 0.75])
                    quartiles[line] = group[np.floor(at).astype(int)] / 2 + group[np.ceil(at).astype(int)] / 2
        return replace(self, means=means, quartiles=quartiles)

    def values_at(self, cells: Cells, rows: NDArray[np.intp]) -> list[Any]:
        """A few cells, typed."""
        numbers = self.column.numbers(cells).take(rows)
        if self.column.kind != "numeric":
            return self.in_own_type(np.where(numbers.present(), numbers.values, np.nan))
        values = as_objects(numbers.values, "number", None)
        return [value if there else None for value, there in zip(values, numbers.present(), strict=True)]

    def in_own_type(self, values: Floats) -> list[Any]:
        """Numbers, timestamps, or the nearest level of an ordinal."""
        column = self.column
        if column.levels is not None:
            return column.levels.decode(np.nan_to_num(np.rint(values), nan=-1).astype(int).tolist())
        if column.kind == "date" and column.format is not None:
            return list(as_times(np.rint(values * 86_400) / 86_400, "date", column.format.zone))
        return list(values.tolist())

    def show(self, value: float) -> str:
        if self.column.kind == "numeric" or np.isnan(value):
            in_seconds = self.column.format is not None and self.column.format.form == "duration"
            return text.number(value, self.spread) + (" s" if in_seconds and not np.isnan(value) else "")
        (own,) = self.in_own_type(np.array([value]))
        if self.column.kind == "ordinal":
            return show_level(own)
        return str(own.strftime("%b %Y" if self.spread > 180 else "%d %b %Y" + " %H:%M" * (self.spread < 3)))

    def trait(self, cluster: int, longest: int = LONG) -> Trait:
        effect, name = float(self.effects[cluster]), text.shortened(name_of(self.column), longest)
        if self.column.kind == "date":
            label = f"{name}: {'later' if effect > 0 else 'earlier'}"
        else:
            label = f"{'high' if effect > 0 else 'low'} {name}"
        quoted = self.quoted[[cluster, -1]]
        value, overall = map(self.show, quoted)
        evidence = f"{'median' if self.by_median else 'average'} {value} vs {overall} overall"
        own, own_overall = self.in_own_type(quoted)
        return Trait(None, own, own_overall, effect, label, evidence, defining=True)

    def cell(self, line: int) -> tuple[str, str]:
        """For a table: the value, and a remark."""
        return self.show(self.quoted[line]), ""

    def plainly(self, cluster: int) -> str:
        """The cluster's value, for telling apart clusters that have the same traits."""
        return f"{text.shortened(name_of(self.column), SHORT)} near {self.show(self.quoted[cluster])}"

    def distance(self, clusters: list[int]) -> float:
        return float(np.ptp(self.scaled[clusters]) / self.sd) if self.sd else 0.0


@dataclass(frozen=True)
class LevelContrast:
    """A categorical column. `counts` has a line for each cluster, then one for the table."""

    column: Column
    used: bool
    counts: Floats

    @property
    def labels(self) -> tuple[Any, ...]:
        assert self.column.levels is not None
        return self.column.levels.labels

    @cached_property
    def present(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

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
        """(k,): the level that says most of each cluster."""
        effects = self.level_effects
        absent = -effects.min(axis=1) > CLEARLY_RARER * effects.max(axis=1)
        return np.asarray(np.where(absent, effects.argmin(axis=1), effects.argmax(axis=1)))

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

    def values_at(self, cells: Cells, rows: NDArray[np.intp]) -> list[Any]:
        assert self.column.levels is not None
        levels = self.column.levels
        return levels.decode(levels.find(cells.labels.values)[cells.labels.codes[rows]])

    def trait(self, cluster: int, longest: int = LONG) -> Trait:
        level, effect = int(self.telling[cluster]), float(self.effects[cluster])
        share, overall = self.shares[[cluster, -1], level].tolist()
        if effect >= 0:
            defining, otherwise = share >= MOST, "more often "
            label = self._phrase(level, "" if defining else otherwise, longest)
        else:
            defining, otherwise = share <= FEW, "less often "
            label = self._phrase(level, ("rarely " if share else "not ") if defining else otherwise, longest)
        having = " have it," if effect < 0 else ""  # "not free (0%)" would read as if all were free
        evidence = f"{text.percent(share)}{having} vs {text.percent(overall)} overall"
        return Trait(self.labels[level], share, overall, effect, label, evidence, defining)

    def cell(self, line: int) -> tuple[str, str]:
        level = int(self.shares[line].argmax())
        if not self.present[line]:
            return "missing", ""
        return text.shortened(show_level(self.labels[level]), 20), text.percent(self.shares[line, level])

    def plainly(self, cluster: int) -> str:
        level = int(self.shares[cluster].argmax())
        return self._phrase(level, "" if self.shares[cluster, level] >= MOST else "often ", SHORT)

    def distance(self, clusters: list[int]) -> float:
        shares = self.shares[clusters]
        return 2 * float(np.ptp(shares, axis=0).max()) if np.ptp(shares.argmax(axis=1)) else 0.0

    def _phrase(self, level: int, qualifier: str, longest: int) -> str:
        name, value = name_of(self.column), show_level(self.labels[level])
        return f"{text.shortened(name, longest)}: {qualifier}{text.shortened(value, longest)}"


Contrast: TypeAlias = NumberContrast | LevelContrast


def find_contrasts(schema: Schema, clusters: Statistics, used: bool) -> list[Contrast]:
    """A contrast for each column that `schema` uses, numbers first."""
    whole = clusters.total()
    lines = Statistics(np.concatenate([clusters.values, whole.values]), clusters.columns)
    sds = np.sqrt(ratio(np, whole.numeric_scatter, whole.present))[0]
    unknown = np.full((lines.k, 3), np.nan)
    contrasts: list[Contrast] = []
    for column, present, scaled, sd in zip(schema.numeric, lines.present.T, lines.means.T, sds, strict=True):
        assert column.scaler is not None
        means = np.where(present > 0, column.scaler.decode(scaled), np.nan)
        contrasts.append(NumberContrast(column, used, present, scaled, float(sd), means, unknown))
    starts = clusters.columns.layout.level_starts
    for column, start, stop in zip(schema.categorical, starts, starts[1:], strict=False):
        contrasts.append(LevelContrast(column, used, lines.counts[:, start:stop]))
    return contrasts


def numbers_frame(contrasts: list[Contrast]) -> pd.DataFrame:
    lines = []
    for each in contrasts:
        if isinstance(each, NumberContrast):
            means, *quartiles = map(each.in_own_type, (each.means, *each.quartiles.T))
            lines += [
                (at, each.column.name, each.used, means[at], means[-1], *(q[at] for q in quartiles), effect)
                for at, effect in enumerate(each.effects.tolist())
            ]
    fields = ["cluster", "column", "used", "mean", "overall", "q1", "median", "q3", "effect"]
    return pd.DataFrame(lines, columns=fields)


def categories_frame(contrasts: list[Contrast]) -> pd.DataFrame:
    lines = []
    for each in contrasts:
        if isinstance(each, LevelContrast):
            lines += [
                (at, each.column.name, each.used, each.labels[level], *each.shares[[at, -1], level].tolist())
                for at, level in np.argwhere(each.counts[:-1] > 0).tolist()
            ]
    return pd.DataFrame(lines, columns=["cluster", "column", "used", "level", "share", "overall"])
