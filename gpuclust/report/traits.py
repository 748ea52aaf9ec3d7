"""What can be said of a cluster in one column, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.model.outcomes import Estimates, Outcome
from gpuclust.report import text
from gpuclust.table.columns import Column
from gpuclust.table.derived import OneHot
from gpuclust.table.values import Cells, Floats, spell

LONG, SHORT = 80, 28  # characters of a column's name or a level, in a trait and in a cluster's name
SPARSE = 0.5  # of a cluster's rows: a figure that rests on fewer says how few
NO_VALUES = "no values"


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


def name_of(column: Column, longest: int = 10_000) -> str:
    return text.column_name(column.name, longest)


def title_of(column: Column) -> Hashable:
    """An input column's name, or that of the category which it and other one-hot columns spell."""
    return (
        column.parts[0].name
        if column.parts and isinstance(column.parts[0].derivation, OneHot)
        else column.name
    )


def show_level(level: Any, longest: int = LONG) -> str:
    return text.shortened(text.printable(spell(level)) or "left blank", longest)


@dataclass(frozen=True)
class Contrast(ABC):
    """An encoded column. Arrays but `effects` have a line for each cluster, then one for the table.

    Attributes
    ----------
    source : the input column, which may be encoded as several.
    sizes, present : the weight of the rows, and of those that have a value.
    """

    column: Column
    source: Column
    used: bool
    sizes: Floats
    present: Floats

    @property
    @abstractmethod
    def statistic(self) -> str:
        """What `cell` shows."""

    @cached_property
    @abstractmethod
    def effects(self) -> Floats: ...

    @cached_property
    def cell_effects(self) -> Floats:
        """The effect of what `cell` shows."""
        return self.effects

    @cached_property
    def sparse(self) -> NDArray[np.bool_]:
        return self.present < SPARSE * self.sizes

    def trait(self, cluster: int, longest: int = LONG) -> Trait:
        trait = self._trait(cluster, longest)
        if self.sparse[cluster]:
            return trait._replace(evidence=f"{trait.evidence}; {self._few(cluster)}", defining=False)
        return trait

    def cell(self, line: int) -> tuple[str, str]:
        """For a table: the value, and a remark."""
        if not self.present[line]:
            return NO_VALUES, ""
        value, remark = self._cell(line)
        return value, self._few(line) if self.sparse[line] else remark

    @abstractmethod
    def typed(self, cells: Cells, rows: NDArray[np.intp]) -> list[Any]:
        """A few cells as numbers, dates or levels."""

    @abstractmethod
    def plainly(self, cluster: int) -> str:
        """What the cluster has, for telling apart clusters with the same traits."""

    @abstractmethod
    def versus(self) -> str:
        """What the first cluster has, and what the second has."""

    @abstractmethod
    def distance(self, clusters: list[int]) -> float:
        """How well `plainly` tells these clusters apart."""

    @abstractmethod
    def _trait(self, cluster: int, longest: int) -> Trait: ...

    @abstractmethod
    def _cell(self, line: int) -> tuple[str, str]: ...

    def _few(self, line: int) -> str:
        return f"from {text.amount(self.present[line])} of {text.counted(self.sizes[line], 'row')}"


@dataclass(frozen=True)
class OutcomeView:
    """An outcome in words."""

    outcome: Outcome
    found: Estimates

    @property
    def title(self) -> str:
        name, level = text.column_name(self.outcome.column, LONG), self.outcome.level
        return f"average {name}" if level is None else f"{name}: {show_level(level, SHORT)}"

    def show(self, value: float) -> str:
        if np.isnan(value):
            return NO_VALUES
        if self.outcome.level is not None:
            return f"{value:.1%}" if value >= 0.001 or not value else f"{100 * value:.1g}%"
        return text.with_unit(text.number(value, self.spread), *self.outcome.unit)

    @cached_property
    def spread(self) -> float:
        """Makes numbers show the digits in which the ends of an interval differ."""
        widths = self.found.high - self.found.low
        return 2 * float(widths[widths > 0].min()) if (widths > 0).any() else 0.0

    def interval(self, cluster: int) -> str:
        low, high = self.found.low[cluster], self.found.high[cluster]
        return "" if np.isnan(low) else f"{self.show(low)} to {self.show(high)}"

    def lift(self, cluster: int) -> str:
        lift = self.found.lift[cluster]
        return "" if np.isnan(lift) else f"{lift:.2f}\N{MULTIPLICATION SIGN}"

    def briefly(self, cluster: int) -> str:
        value, interval = self.show(self.found.value[cluster]), self.interval(cluster)
        return f"{value}{f' ({interval})' * bool(interval)} {self.lift(cluster)}".rstrip()

    def trait(self, cluster: int) -> tuple[str, str]:
        interval, lift = self.interval(cluster), self.lift(cluster)
        overall = f"{lift} the overall" if lift else "overall"
        evidence = [f"likely {interval}"] * bool(interval) + [f"{overall} {self.show(self.found.overall)}"]
        return f"{self.title} {self.show(self.found.value[cluster])}", "; ".join(evidence)
