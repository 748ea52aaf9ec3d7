"""What must be known of all rows, not just of a sample. Surveys of batches add up, in row order."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpuclust.backends.arrays import Array
from gpuclust.errors import InputError
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.columns import Column
from gpuclust.table.frames import Table
from gpuclust.table.matrices import Summary, blocks_of, map_table, summarize_blocks
from gpuclust.table.sketches import Sketch
from gpuclust.table.values import Floats, Labels

type Tally = dict[Any, float]  # each different value in order of first appearance, with its weight


class Questions(NamedTuple):
    """What to find out.

    Attributes
    ----------
    numeric : the features whose numbers are summarized, less their `offsets`.
    frame : the origin and the unit of each one's moments, or None if its range is enough.
    sketched : whether each gets a `Sketch` too.
    tallied : the features whose values are listed. Only the `counted` ones get weights.
    """

    numeric: tuple[Column, ...]
    offsets: tuple[int, ...]
    frame: Floats | None
    sketched: bool
    tallied: tuple[Column, ...]
    counted: tuple[bool, ...]


@dataclass(frozen=True)
class Survey:
    """The answers, for the rows that have weight.

    Attributes
    ----------
    tallies : by the features' names.
    weightless : whether there are other rows.
    """

    summary: Summary
    sketches: list[Sketch]
    tallies: dict[Hashable, Tally]
    total_weight: float
    n_rows: int
    weightless: bool

    def __add__(self, later: "Survey") -> "Survey":
        tallies = {name: dict(tally) for name, tally in self.tallies.items()}
        for name, tally in tallies.items():
            for value, weight in later.tallies[name].items():
                tally[value] = tally.get(value, 0) + weight
            _check_levels(len(tally), name)
        return Survey(
            self.summary.join(later.summary),
            list(map(Sketch.join, self.sketches, later.sketches)),
            tallies,
            self.total_weight + later.total_weight,
            self.n_rows + later.n_rows,
            self.weightless or later.weightless,
        )


def survey_table(table: Table, questions: Questions, weights: Array | None = None) -> Survey:
    """Survey one batch. The table keeps what was parsed and factorized, for encoding."""
    weightless = weights is not None and table.n_rows > 0 and float(weights.min()) == 0
    if weights is not None and weightless:
        kept = table.xp.flatnonzero(weights)
        table, weights = table.take(kept), weights[kept]

    def tally(at: int) -> tuple[Hashable, Tally]:
        feature = questions.tallied[at]
        return feature.name, _tally(feature.cells(table).labels, weights, questions.counted[at], feature.name)

    tallies = dict(map_table(tally, range(len(questions.tallied)), table))
    sources = map_table(lambda feature: feature.source(table), questions.numeric, table)
    summary = summarize_blocks(
        table, blocks_of(table, sources, questions.offsets, 1), weights, questions.frame
    )

    def sketch(at: int) -> Sketch:
        numbers = table.numbers(source) if isinstance(source := sources[at], int) else source
        return Sketch.of(numbers.measured(questions.offsets[at]), weights)

    sketches = map_table(sketch, range(len(sources) * questions.sketched), table)
    total_weight = float(table.n_rows if weights is None else weights.sum())
    return Survey(summary, sketches, tallies, total_weight, table.n_rows, weightless)


def _tally(cells: Labels, weights: Array | None, counted: bool, name: Hashable) -> Tally:
    codes = cells.appearance()
    _check_levels(len(codes), name)
    values = [*cells.values, None]
    counts = cells.counts(weights).tolist() if counted else [0] * len(values)
    return {values[code]: counts[code] for code in codes}


def _check_levels(count: int, name: Hashable) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"column {name!r} has {count:,} different values or more, and the limit is {MAX_LEVELS:,} levels",
            column=name,
        )
