"""What must be known of all rows, not just of a sample. Surveys of partitions add up, in row order."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.errors import InputError
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.cells import Labels, Numbers
from gpuclust.table.frames import Table
from gpuclust.table.reading import Reading
from gpuclust.table.ruler import shifted
from gpuclust.threads import map_in_threads

THREADED_ROWS = 40_000  # below this, threads only wait for each other


class Question(NamedTuple):
    """What to find out about a column: "nothing", "range", "moments", "values" or "counts"."""

    wanted: str
    reading: Reading


class Moments(NamedTuple):
    """Weighted mean and population sd. The mean is measured from `low`, to keep its small digits."""

    weight: float
    low: float
    mean: float
    sd: float

    @classmethod
    def of(cls, numbers: Numbers, weights: Array | None) -> "Moments | None":
        low, high, missing, _ = numbers.extent
        if low > high:
            return None
        present = numbers.present() if missing else slice(None)
        unit = float(high - low) or 1.0
        if high - low == math.inf:
            return cls(1.0, low, math.inf, math.inf)
        values = shifted(numbers.values[present], low, numbers.xp)
        values /= unit
        shares = None if weights is None else weights[present]
        weight = float(len(values) if shares is None else shares.sum())

        def average() -> float:
            return float((values if shares is None else values * shares).sum()) / weight

        mean = average()
        values -= mean
        values *= values
        return cls(weight, low, mean * unit, math.sqrt(average()) * unit)

    def join(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mine, theirs = self.weight / weight, other.weight / weight
        low = min(self.low, other.low)
        means = self.mean + (self.low - low), other.mean + (other.low - low)
        between = math.sqrt(mine * theirs) * (means[0] - means[1])
        sd = math.hypot(math.sqrt(mine) * self.sd, math.sqrt(theirs) * other.sd, between)
        return Moments(weight, low, mine * means[0] + theirs * means[1], sd)


class Answer(NamedTuple):
    """One column's survey, of the rows that have weight.

    Attributes
    ----------
    low, high : the range of its numbers.
    tally : each different value in order of first appearance, with its weight if that was wanted.
    """

    low: float = math.inf
    high: float = -math.inf
    moments: Moments | None = None
    tally: dict[Any, float] | None = None

    def join(self, other: "Answer") -> "Answer":
        tally = None
        if self.tally is not None and other.tally is not None:
            tally = dict(self.tally)
            for value, weight in other.tally.items():
                tally[value] = tally.get(value, 0) + weight
        moments = self.moments or other.moments
        if self.moments and other.moments:
            moments = self.moments.join(other.moments)
        return Answer(min(self.low, other.low), max(self.high, other.high), moments, tally)


@dataclass(frozen=True)
class Survey:
    """The answers for each input column.

    Attributes
    ----------
    n_rows : the rows that have weight.
    weightless : whether there are other rows.
    """

    answers: tuple[Answer, ...]
    total_weight: float
    n_rows: int
    weightless: bool

    def __add__(self, later: "Survey") -> "Survey":
        return Survey(
            tuple(map(Answer.join, self.answers, later.answers)),
            self.total_weight + later.total_weight,
            self.n_rows + later.n_rows,
            self.weightless or later.weightless,
        )


def survey_table(table: Table, questions: Sequence[Question], weights: Array | None = None) -> Survey:
    """Survey one partition. The table keeps what was parsed and factorized, for encoding."""
    weightless = weights is not None and table.n_rows > 0 and float(weights.min()) == 0
    if weights is not None and weightless:
        kept = table.xp.flatnonzero(weights)
        table = table.take(kept, [question.wanted != "nothing" for question in questions])
        weights = weights[kept]
    table.measure()

    def answer(position: int) -> Answer:
        (wanted, reading), name = questions[position], table.names[position]
        if wanted == "nothing":
            return Answer()
        if wanted in ("values", "counts"):
            return Answer(tally=_tally(table[position].labels, weights, wanted == "counts", name))
        numbers = reading.numbers(table[position], name)
        moments = Moments.of(numbers, weights) if wanted == "moments" else None
        return Answer(numbers.extent.low, numbers.extent.high, moments)

    answers = map_columns(answer, range(len(questions)), table)
    total_weight = float(table.n_rows if weights is None else weights.sum())
    return Survey(tuple(answers), total_weight, table.n_rows, weightless)


def map_columns(work: Any, items: Sequence[Any], table: Table) -> list[Any]:
    """`work` for each item, in threads if the table is long enough to gain."""
    if table.n_rows < THREADED_ROWS or table.xp is not np:
        return [work(item) for item in items]
    return map_in_threads(work, items)


def _tally(cells: Labels, weights: Array | None, counted: bool, name: Hashable) -> dict[Any, float]:
    codes = cells.appearance()
    if len(codes) > MAX_LEVELS:
        raise InputError(
            f"column {name!r} has {len(codes):,} different values, and the limit is {MAX_LEVELS:,} levels"
        )
    values = [*cells.values, None]
    if not counted:
        return dict.fromkeys([values[code] for code in codes], 0)
    counts = cells.counts(weights).tolist()
    return {values[code]: counts[code] for code in codes}
