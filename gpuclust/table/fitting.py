"""From a table to its schema and encoded rows, in four steps that also serve a table in partitions::

    plan = plan_columns(rows at sample_rows(n_rows, options), n_rows, options)
    survey = the sum, in row order, of survey_table(partition, plan.questions)
    schema = plan.schema(survey)
    rows, notes = schema.encode(partition, training=True)

The result does not depend on how the rows are split. Pass the same `Table` to the second and the last
step, and nothing is parsed twice.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.errors import InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.cells import to_host
from gpuclust.table.column import Column
from gpuclust.table.copies import find_copies
from gpuclust.table.frames import Table, as_table, check_weights
from gpuclust.table.kinds import CHOSEN, NEAR_COPY, Guess, Rules, ignored
from gpuclust.table.notes import Notes
from gpuclust.table.options import ColumnOptions
from gpuclust.table.reading import Finding, Habits, find_reading
from gpuclust.table.schema import Schema
from gpuclust.table.survey import Question, Survey, survey_table

SAMPLE_ROWS = 4096


class Fitted(NamedTuple):
    schema: Schema
    layout: Layout
    rows: Rows
    notes: Notes


@dataclass(frozen=True)
class Plan:
    """What a sample says of each column."""

    rules: Rules
    guesses: tuple[Guess, ...]
    named: bool

    @property
    def questions(self) -> list[Question]:
        """What the survey has to find out."""
        return [guess.question for guess in self.guesses]

    def columns(self, survey: Survey) -> list[Column]:
        """Each column's kind and reason, even if none can be used."""
        pairs = zip(self.guesses, survey.answers, strict=True)
        return [self.rules.decide(guess, answer, survey) for guess, answer in pairs]

    def schema(self, survey: Survey) -> Schema:
        columns = self.columns(survey)
        if all(column.kind == "ignored" for column in columns):
            # Only constant columns have levels here. If those are all there is, the rows are one cluster.
            if not any(column.levels and column.levels.n_values for column in columns) or (
                any(column.levels is None and column.reason != CHOSEN for column in columns)
            ):
                reasons = "; ".join(f"{column.name!r}: {column.reason}" for column in columns[:20])
                more = f"; and {len(columns) - 20:,} more" if len(columns) > 20 else ""
                raise InputError(f"no column can be used for clustering ({reasons}{more})")
            columns = [_kept(column) if column.levels else column for column in columns]
        schema = Schema(tuple(columns), self.named)
        if sum(schema.level_counts) > MAX_LEVELS:
            raise InputError(
                f"the table has {sum(schema.level_counts):,} levels, and the limit is {MAX_LEVELS:,}"
            )
        if not any(column.weight for column in schema.used):
            raise InputError("column_weights are zero for every column in use")
        return schema


def fit_schema(X: Any, options: ColumnOptions, sample_weight: Any = None) -> Fitted:
    """Type, scale and encode a table in memory. The rows of a CuPy array stay on its device."""
    table = as_table(X)
    weights = check_weights(sample_weight, table)
    plan, survey = _study(table, options, weights)
    schema = plan.schema(survey)
    rows, notes = schema.encode(table, weights, training=True)
    return Fitted(schema.noting(notes), schema.layout(survey.total_weight), rows, notes)


def inspect_columns(X: Any, options: ColumnOptions) -> Schema:
    """The schema that a fit would find, also of a table in which no column can be used."""
    table = as_table(X)
    plan, survey = _study(table, options, None)
    schema = Schema(tuple(plan.columns(survey)), table.named)
    return schema.noting(schema.encode(table, training=True).notes)


def sample_rows(n_rows: int, options: ColumnOptions) -> NDArray[np.int64]:
    """Positions of the sample among `n_rows` rows. Rows of weight 0 do not count."""
    return sample_positions(n_rows, SAMPLE_ROWS, derive_seed(options.seed, "columns"))


def plan_columns(
    sample: Any, n_rows: int, options: ColumnOptions, weights: NDArray[np.float64] | None = None
) -> Plan:
    """Guess each column's kind from a sample of a table that has `n_rows` rows of positive weight."""
    if n_rows == 0:
        raise InputError("the table has no rows: 0 sample(s) while a minimum of 1 is required")
    table = as_table(sample).on_host()
    wishes = options.wishes(table.names)

    def read(position: int, habits: Habits) -> Finding:
        return find_reading(table[position], options, habits, insist=wishes[position].kind == "numeric")

    alone = Habits(separator=table.separator)
    findings = {
        position: read(position, alone) for position, wish in enumerate(wishes) if wish.kind != "ignored"
    }
    rules = Rules(options, Habits.of(list(findings.values()), table.separator), n_rows)
    guesses = []
    for position, (name, wish) in enumerate(zip(table.names, wishes, strict=True)):
        if (finding := findings.get(position)) is None:
            guesses.append(ignored(name, wish, CHOSEN))
            continue
        if rules.habits.bear_on(finding):
            finding = read(position, rules.habits)
        guesses.append(rules.guess(name, wish, table[position], finding, weights))
    return Plan(rules, tuple(_without_copies(guesses) if options.drop_on_guess else guesses), table.named)


def _study(table: Table, options: ColumnOptions, weights: Any) -> tuple[Plan, Survey]:
    xp, n_rows = table.xp, table.n_rows
    if weights is not None and n_rows:
        n_rows = int(xp.count_nonzero(weights))
        if not n_rows:
            raise InputError("sample_weight is zero for every row; at least one weight must be non-zero")
    sample, sample_weights = table, weights
    if table.n_rows > min(n_rows, SAMPLE_ROWS):
        positions = xp.asarray(sample_rows(n_rows, options))
        if n_rows < table.n_rows:
            positions = xp.flatnonzero(weights)[positions]
        sample = table.take(positions, [wish.kind != "ignored" for wish in options.wishes(table.names)])
        sample_weights = None if weights is None else weights[positions]
    plan = plan_columns(sample, n_rows, options, None if weights is None else to_host(sample_weights))
    return plan, survey_table(table, plan.questions, weights)


def _without_copies(guesses: list[Guess]) -> list[Guess]:
    numeric = [(position, guess, guess.sample) for position, guess in enumerate(guesses) if guess.sample]
    copies = find_copies([sample for *_, sample in numeric], [not guess.wish.kind for _, guess, _ in numeric])
    guesses = list(guesses)
    for copy, (original, correlation) in copies.items():
        position, guess, _ = numeric[copy]
        reason = f"{NEAR_COPY} of {numeric[original][1].name!r} (r = {correlation:.3f})"
        guesses[position] = ignored(guess.name, guess.wish, reason)
    return guesses


def _kept(column: Column) -> Column:
    return replace(column, kind="categorical", reason=f"{column.reason}; kept, as all rows are equal")
