"""From a table to its schema and encoded rows, in four steps::

    plan = plan_columns(rows at sample_rows(n_rows, options), n_rows, options)
    survey = the sum, in row order, of survey_table(batch, plan.questions)
    schema = plan.schema(survey)
    rows, notes = schema.encode(batch, training=True)

The result does not depend on how the rows are split. Pass the same `Table` to the second and the last
step, and nothing is parsed twice.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.errors import Argument, InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.columns import Column
from gpuclust.table.copies import find_copies
from gpuclust.table.distributions import Distributions
from gpuclust.table.encoding import Notes
from gpuclust.table.formats import Conventions, Detection, Format, detect_format
from gpuclust.table.frames import Table, as_table, check_weights
from gpuclust.table.kinds import CHOSEN, NEAR_COPY, Guess, Rules, Unscaled
from gpuclust.table.matrices import Summary
from gpuclust.table.options import ColumnOptions
from gpuclust.table.scaling import Range, fit_scalers
from gpuclust.table.schema import Schema
from gpuclust.table.survey import Questions, Survey, survey_table
from gpuclust.table.values import Floats, to_host

SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Plan:
    """What a sample says of each column.

    Attributes
    ----------
    sampled : the sample's numbers.
    exhaustive : whether the sample is the whole table, so that its numbers need no survey.
    """

    rules: Rules
    guesses: Sequence[Guess]
    sampled: Distributions
    named: bool
    exhaustive: bool

    @cached_property
    def _features(self) -> tuple[list[Guess], list[int], list[Guess]]:
        """The numeric ones, their lines in `sampled`, and the others."""
        features = [feature for guess in self.guesses for feature in guess.features]
        numeric = [feature for feature in features if feature.line is not None]
        return numeric, [each.line or 0 for each in numeric], [each for each in features if each.line is None]

    @property
    def n_numeric(self) -> int:
        """The fewest numeric features that the schema will have."""
        return len(self._features[0])

    @cached_property
    def questions(self) -> Questions:
        """What the survey has to find out."""
        numeric, lines, tallied = self._features
        numeric, lines = ([], []) if self.exhaustive else (numeric, lines)
        return Questions(
            tuple(feature.column(format=feature.format) for feature in numeric),
            tuple(self.sampled.offsets[line] for line in lines),
            self.sampled.frame[::2, lines] if lines and self.rules.options.scale != "robust" else None,
            tuple(feature.column() for feature in tallied),
            tuple(feature.counted for feature in tallied),
        )

    def columns(self, survey: Survey) -> list[Column]:
        """Each column's kind and reason, even if none can be used."""
        features = self._numeric(survey) | self._tallied(survey)

        def column(guess: Guess) -> Column:
            if guess.kind == "ignored":
                return guess.column()
            if guess.parts is None:
                return features[guess.name]
            return guess.column(format=guess.format, parts=tuple(features[part.name] for part in guess.parts))

        return list(map(column, self.guesses))

    def schema(self, survey: Survey) -> Schema:
        columns = self.columns(survey)
        if all(column.kind == "ignored" for column in columns):
            columns = _as_one_cluster(columns)
        schema = Schema(tuple(columns), self.named, self.rules.options.missing == "skip")
        if (n_levels := sum(schema.level_counts)) > MAX_LEVELS:
            raise InputError(f"the table has {n_levels:,} levels, and the limit is {MAX_LEVELS:,}")
        if not any(column.weight for column in schema.used):
            raise InputError(Argument("column_weights"), " are zero for every column in use")
        return schema

    def _numeric(self, survey: Survey) -> dict[Hashable, Column]:
        (numeric, lines, _), options = self._features, self.rules.options
        summary = np.array(self.sampled.summary(moments=self.exhaustive and options.scale != "robust"))
        if not self.exhaustive:
            summary[:, lines] = survey.summary
        ranges = {line: (each.name, each.range) for line, each in zip(lines, numeric, strict=True)}
        scalers = fit_scalers(self.sampled, Summary(*summary), ranges, options, survey.weightless)
        return {
            each.name: each.column(format=each.format, scaler=scaler, bound=scaler.bound(survey.weightless))
            for each, scaler in zip(numeric, scalers.values(), strict=True)
        }

    def _tallied(self, survey: Survey) -> dict[Hashable, Column]:
        decided = [self.rules.decide(feature, survey) for feature in self._features[2]]
        columns = {each.name: each for each in decided if isinstance(each, Column)}
        if unscaled := [each for each in decided if isinstance(each, Unscaled)]:
            drafts, numbers, weights = zip(*unscaled, strict=True)
            found = Distributions.of(numbers, weights)
            ranges = {line: (draft.name, Range.OPEN) for line, draft in enumerate(drafts)}
            scalers = fit_scalers(found, found.summary(True), ranges, self.rules.options, survey.weightless)
            for draft, scaler in zip(drafts, scalers.values(), strict=True):
                if draft.levels is not None:  # new rows may have any rank
                    scaler = replace(scaler, least=scaler.place(0), most=scaler.place(len(draft.levels) - 1))
                bound = scaler.bound(survey.weightless and draft.levels is None)
                columns[draft.name] = replace(draft, scaler=scaler, bound=bound)
        return columns


def sample_rows(n_rows: int, options: ColumnOptions) -> NDArray[np.int64]:
    """Positions of the sample among `n_rows` rows. Rows of weight 0 do not count."""
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    return sample_positions(n_rows, SAMPLE_ROWS, derive_seed(options.seed, "columns"))


def plan_columns(sample: Any, n_rows: int, options: ColumnOptions, weights: Floats | None = None) -> Plan:
    """Guess each column's kind from a sample of a table that has `n_rows` rows of positive weight."""
    if n_rows == 0:
        raise InputError("the table has no rows: 0 sample(s) while a minimum of 1 is required")
    table = as_table(sample).on_host()
    guesses = list(map(Guess, table.names, options.declarations(table.names)))
    detections, conventions = _detect_formats(table, guesses, options)
    rules, numeric = Rules(options, conventions, n_rows), []
    for position, detection in detections.items():
        guess = guesses[position]
        if table.matrix is not None and guess.declared.kind in (None, "numeric"):
            guess.kind, guess.format = "numeric", detection.format
        else:
            rules.guess(guess, table[position], detection)
        numeric += [position] * (guess.kind == "numeric")
    if table.matrix is not None and table.matrix.dtype.kind == "f":
        sampled = Distributions(table.lines(numeric), weights, [0] * len(numeric))
    else:
        sampled = Distributions.of(
            [detections[at].of_cells(table[at]) for at in numeric], weights if numeric else None
        )
    for line, position in enumerate(numeric):
        rules.guess_numbers(guesses[position], detections[position], sampled, line)
    if options.drop_on_guess:
        _ignore_copies(guesses, sampled)
    return Plan(rules, guesses, sampled, table.named, table.n_rows == n_rows)


def _detect_formats(
    table: Table, guesses: Sequence[Guess], options: ColumnOptions
) -> tuple[dict[int, Detection], Conventions]:
    """Of the columns that the user does not ignore: each alone, then in the light of the others."""
    wanted = [position for position, guess in enumerate(guesses) if guess.declared.kind != "ignored"]
    conventions = Conventions(separator=table.separator)
    if table.matrix is not None:
        return dict.fromkeys(wanted, Detection(Format("number", options.decimal))), conventions

    def detect(at: int) -> Detection:
        return detect_format(table[at], options, conventions, insist=guesses[at].declared.kind == "numeric")

    alone = {position: detect(position) for position in wanted}
    conventions = Conventions.of(list(alone.values()), table.separator)
    return {at: detect(at) if conventions.bear_on(own) else own for at, own in alone.items()}, conventions


def _ignore_copies(guesses: Sequence[Guess], sampled: Distributions) -> None:
    numeric = {guess.line: guess for guess in guesses if guess.line is not None}
    droppable = [not guess.declared.kind for guess in numeric.values()]
    for copy, (original, correlation) in find_copies(sampled, list(numeric), droppable).items():
        numeric[copy].settle("ignored", f"{NEAR_COPY} of {numeric[original].name!r} (r = {correlation:.3f})")


def _as_one_cluster(columns: Sequence[Column]) -> list[Column]:
    """Ignored columns have levels only if they are constant. If those are all there is, they are kept."""
    if not any(column.levels and column.levels.n_values for column in columns) or any(
        column.levels is None and column.reason != CHOSEN for column in columns
    ):
        reasons = "; ".join(f"{column.name!r}: {column.reason}" for column in columns[:20])
        more = f"; and {len(columns) - 20:,} more" if len(columns) > 20 else ""
        raise InputError(f"no column can be used for clustering ({reasons}{more})")
    return [
        replace(each, kind="categorical", reason=f"{each.reason}; kept, as all rows are equal")
        if each.levels
        else each
        for each in columns
    ]


class Fitted(NamedTuple):
    schema: Schema
    layout: Layout
    rows: Rows
    notes: Notes


def fit_schema(X: Any, options: ColumnOptions, sample_weight: Any = None) -> Fitted:
    """Type, scale and encode a table in memory. The rows of a CuPy array stay on its device."""
    table = as_table(X)
    weights = check_weights(sample_weight, table)
    plan, survey = _study(table, options, weights)
    schema = plan.schema(survey)
    rows, notes = schema.encode(table, weights, training=True)
    return Fitted(schema.noting(notes), schema.layout(survey.total_weight), rows, notes)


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
        sample = table.take(positions)
        sample_weights = None if weights is None else weights[positions]
    plan = plan_columns(sample, n_rows, options, None if weights is None else to_host(sample_weights))
    return plan, survey_table(table, plan.questions, weights)
