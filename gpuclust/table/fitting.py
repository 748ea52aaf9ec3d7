"""From a table to its schema and encoded rows, in four steps::

    plan = plan_columns(rows at sample_rows(n_rows, options), n_rows, options)
    survey = the sum, in row order, of survey_table(batch, plan.questions)
    schema = plan.schema(survey)
    rows, notes = schema.encode(batch, training=True)

The result does not depend on how the rows are split. Pass the same `Table` to the second and the last
step, and nothing is parsed twice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.errors import Argument, InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.limits import MAX_COLUMNS, MAX_LEVELS
from gpuclust.table.columns import Column
from gpuclust.table.copies import find_copies
from gpuclust.table.detection import detect_format
from gpuclust.table.distributions import Distributions
from gpuclust.table.formats import Conventions, Detection, Format
from gpuclust.table.frames import Table, as_table
from gpuclust.table.identifiers import FEW_VALUES
from gpuclust.table.keys import ignore_repeated_keys
from gpuclust.table.kinds import CHOSEN, NEAR_COPY, Guess, Rules, Unscaled
from gpuclust.table.matrices import Summary
from gpuclust.table.onehot import join_one_hot
from gpuclust.table.options import ColumnOptions, Declaration
from gpuclust.table.paradata import ignore_paradata
from gpuclust.table.scaling import Range, Scaler, fit_scalers, ratings
from gpuclust.table.schema import Schema
from gpuclust.table.sketches import BINS
from gpuclust.table.survey import Questions, Survey
from gpuclust.table.ticks import with_tick_boxes
from gpuclust.table.values import Floats, Numbers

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
    def _features(self) -> list[Guess]:
        return [feature for guess in self.guesses for feature in guess.features]

    @cached_property
    def _numeric(self) -> dict[int, Guess]:
        """By their lines in `sampled`."""
        return {feature.line: feature for feature in self._features if feature.line is not None}

    @cached_property
    def _tallied(self) -> list[Guess]:
        return [feature for feature in self._features if feature.line is None and feature.levels is None]

    @property
    def n_numeric(self) -> int:
        """The fewest numeric features that the schema will have."""
        return len(self._numeric)

    @cached_property
    def questions(self) -> Questions:
        """What the survey has to find out."""
        numeric, options = {} if self.exhaustive else self._numeric, self.rules.options
        return Questions(
            tuple(feature.column(format=feature.format) for feature in numeric.values()),
            tuple(self.sampled.offsets[line] for line in numeric),
            self.sampled.frame[::2, list(numeric)] if numeric and options.scale != "robust" else None,
            options.order_free and options.scale == "robust",
            tuple(feature.column() for feature in self._tallied),
            tuple(feature.counted for feature in self._tallied),
        )

    def columns(self, survey: Survey) -> list[Column]:
        """Each column's kind and reason, even if none can be used."""
        features = {each.name: each.column(levels=each.levels) for each in self._features if each.levels}
        features |= {
            each.name: each for each in (*self._scale_sampled(survey), *self._decide_tallied(survey))
        }

        def column(guess: Guess) -> Column:
            if guess.kind == "ignored":
                return guess.column()
            if guess.parts is None:
                return features[guess.name]
            return guess.column(format=guess.format, parts=tuple(features[part.name] for part in guess.parts))

        columns = list(map(column, self.guesses))
        return with_tick_boxes(columns, survey) if self._tallied else columns

    def schema(self, survey: Survey) -> Schema:
        columns = self.columns(survey)
        if all(column.kind == "ignored" for column in columns):
            columns = _as_one_cluster(columns)
        # Nothing that an ignored column holds is kept.
        columns = [replace(each, levels=None) if each.kind == "ignored" else each for each in columns]
        schema = Schema(tuple(columns), self.named, self.rules.options.missing == "skip")
        if (n_levels := sum(schema.level_counts)) > MAX_LEVELS:
            raise InputError(f"the table has {n_levels:,} levels, and the limit is {MAX_LEVELS:,}")
        if not any(column.weight for column in schema.used):
            raise InputError(Argument("column_weights"), " are zero for every column in use")
        return schema

    def _scale_sampled(self, survey: Survey) -> list[Column]:
        numeric, found = self._numeric, self.sampled
        if survey.sketches:
            numeric = {line: replace(each, line=line) for line, each in enumerate(numeric.values())}
            found, summary = self._from_sketches(list(numeric.values()), survey)
        else:
            summary = found.summary(moments=self.exhaustive and self.rules.options.scale != "robust")
            for own, surveyed in () if self.exhaustive else zip(summary, survey.summary, strict=True):
                own[list(numeric)] = surveyed
        scalers = self._fit_scalers(numeric, found, summary, survey).values()
        return [
            each.column(format=each.format, scaler=scaler, bound=scaler.bound(survey.weightless))
            for each, scaler in zip(numeric.values(), scalers, strict=True)
        ]

    def _from_sketches(self, numeric: Sequence[Guess], survey: Survey) -> tuple[Distributions, Summary]:
        """All rows take the sample's place, and may show codes for missing that are too rare for it."""
        offsets, ends = self.questions.offsets, np.transpose(survey.summary[:2])
        weights, values = (
            [each.weights for each in survey.sketches],
            [each.values() for each in survey.sketches],
        )
        for own, (low, high) in zip(values, ends, strict=True):
            own[[own.argmin(), own.argmax()]] = low, high  # codes are known by their exact digits
        codes = self.rules.sentinels(numeric, Distributions.of(list(map(Numbers, values)), weights, offsets))
        summary = Summary(*np.zeros((5, len(numeric))))
        for line, sketch in enumerate(survey.sketches):
            kept = ~np.isin(values[line], codes.get(line, ()))
            edges = np.append(sketch.values(0)[kept], sketch.values(1)[kept])
            summary.low[line], summary.high[line] = edges.min(), edges.max()
            values[line] = np.where(kept, sketch.values(), np.nan)
        return Distributions.of(list(map(Numbers, values)), weights, offsets), summary

    def _decide_tallied(self, survey: Survey) -> list[Column]:
        decided = [self.rules.decide(feature, survey) for feature in self._tallied]
        columns = [each for each in decided if isinstance(each, Column)]
        if unscaled := [each for each in decided if isinstance(each, Unscaled)]:
            drafts, numbers, weights = zip(*unscaled, strict=True)
            found = Distributions.of(numbers, weights)
            scalers = self._fit_scalers(dict(enumerate(drafts)), found, found.summary(moments=True), survey)
            for draft, scaler in zip(drafts, scalers.values(), strict=True):
                if draft.levels is not None:  # new rows may have any rank
                    scaler = replace(scaler, least=scaler.place(0), most=scaler.place(len(draft.levels) - 1))
                bound = scaler.bound(survey.weightless and draft.levels is None)
                columns.append(replace(draft, scaler=scaler, bound=bound))
        return columns

    def _fit_scalers(
        self, features: Mapping[int, Guess | Column], found: Distributions, summary: Summary, survey: Survey
    ) -> dict[int, Scaler]:
        options = self.rules.options
        rated = ratings(found, summary) if features and options.drop_on_guess else [False] * len(found)

        def range_of(feature: Guess | Column, rating: bool) -> Range:
            if feature.format is None:
                return Range.BOUNDED
            return (
                Range.OPEN
                if feature.kind == "date" or feature.derivation
                else Range.BOUNDED
                if rating
                else Range.AMOUNT
            )

        ranges = {line: (feature.name, range_of(feature, rated[line])) for line, feature in features.items()}
        return fit_scalers(found, summary, ranges, options, survey.weightless)


def sample_rows(n_rows: int, options: ColumnOptions) -> NDArray[np.int64]:
    """Positions of the sample among `n_rows` rows. Rows of weight 0 do not count."""
    size = BINS if options.order_free else SAMPLE_ROWS
    return (
        np.arange(n_rows)
        if n_rows <= size
        else sample_positions(n_rows, size, derive_seed(options.seed, "columns"))
    )


def plan_columns(sample: Any, n_rows: int, options: ColumnOptions, weights: Floats | None = None) -> Plan:
    """Guess each column's kind from a sample of a table that has `n_rows` rows of positive weight."""
    if n_rows == 0:
        raise InputError("the table has no rows: 0 sample(s) while a minimum of 1 is required")
    table = as_table(sample).on_host()
    guesses, exhaustive = (
        list(map(Guess, table.names, options.declarations(table.names))),
        table.n_rows == n_rows,
    )
    if options.drop_on_guess:
        ignore_paradata(guesses)
    wanted = [position for position, guess in enumerate(guesses) if guess.declared.kind != "ignored"]
    if options.order_free and exhaustive and weights is None:
        table = _each_row_once(table, wanted)
        n_rows = table.n_rows
    detections, conventions = _detect_formats(table, {at: guesses[at].declared for at in wanted}, options)
    rules = Rules(options, conventions, n_rows)
    for position, detection in detections.items():
        guess = guesses[position]
        if table.matrix is not None and guess.declared.kind in (None, "numeric"):
            guess.kind, guess.format = "numeric", detection.format
        else:
            rules.guess(guess, table[position], detection)
    _check_parts(guesses)
    numeric = [(at, each) for at in wanted for each in guesses[at].features if each.kind == "numeric"]
    sampled = _distributions(table, numeric, detections, weights)
    sampled = sampled.without(rules.sentinels(guesses, sampled))
    for line, (position, feature) in enumerate(numeric):
        if feature.derivation is None:
            rules.guess_numbers(feature, detections[position], sampled, line)
    if options.drop_on_guess:
        _ignore_copies(guesses, sampled, options.order_free)
        join_one_hot(guesses, table)
        ignore_repeated_keys(guesses, table)
    return Plan(rules, guesses, sampled, table.named, exhaustive)


def _each_row_once(table: Table, positions: Sequence[int]) -> Table:
    """If every row is listed twice, or any other number of times, the table that lists it once."""
    groups, times = np.zeros(table.n_rows, np.int64), 0
    for position in positions:
        if getattr(table[position], "lists", None) is None:
            groups = pd.factorize(groups * (table.n_rows + 2**8) + table[position].labels.codes)[0]
            if (times := int(np.gcd.reduce(np.bincount(groups)))) == 1:
                break
    if times < 2 or table.n_rows < times * FEW_VALUES:
        return table
    return table.take(np.sort(np.argsort(groups, kind="stable")[::times]))


def _detect_formats(
    table: Table, declarations: Mapping[int, Declaration], options: ColumnOptions
) -> tuple[dict[int, Detection], Conventions]:
    """Of the columns at these positions: each alone, then in the light of the others."""
    conventions = Conventions(separator=table.separator)
    if table.matrix is not None and options.missing_values is None:
        return dict.fromkeys(declarations, Detection(Format("number", options.decimal))), conventions

    def detect(position: int) -> Detection:
        return detect_format(table[position], options, conventions, declarations[position])

    alone = {position: detect(position) for position in declarations}
    conventions = Conventions.of(list(alone.values()), table.separator)
    return {at: detect(at) if conventions.bear_on(own) else own for at, own in alone.items()}, conventions


def _check_parts(guesses: Sequence[Guess]) -> None:
    """Parts count towards the limit on columns, and need names that no column has."""
    parts = [part for guess in guesses for part in guess.parts or ()]
    if len(parts) + sum(guess.parts is None for guess in guesses) > MAX_COLUMNS:
        raise InputError(
            f"with the numbers in its lists, the table has more than the limit of {MAX_COLUMNS:,} columns"
        )
    taken = {guess.name for guess in guesses if not guess.parts} if parts else set()
    for part in parts:
        while part.name in taken:
            part.name = f"{part.name}'"
        taken.add(part.name)


def _distributions(
    table: Table,
    numeric: Sequence[tuple[int, Guess]],
    detections: Mapping[int, Detection],
    weights: Floats | None,
) -> Distributions:
    """Of these features, each of which comes from the column at a position and is given its line."""
    for line, (_, feature) in enumerate(numeric):
        feature.line = line
    if (
        table.matrix is not None
        and table.matrix.dtype.kind == "f"
        and all(each.format.is_plain for _, each in numeric)
    ):
        return Distributions(table.lines([position for position, _ in numeric]), weights, [0] * len(numeric))
    columns = [
        each.format.numbers(each.column().cells(table))
        if each.derivation
        else detections[at].of_cells(table[at])
        for at, each in numeric
    ]
    return Distributions.of(columns, weights if numeric else None)


def _ignore_copies(guesses: Sequence[Guess], sampled: Distributions, order_free: bool) -> None:
    numeric = {guess.line: guess for guess in guesses if guess.line is not None}
    droppable = [guess.droppable for guess in numeric.values()]
    for copy, (original, correlation) in find_copies(sampled, list(numeric), droppable, order_free).items():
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
