"""The rules that give a column its kind: a guess from the sample, then a decision after the survey."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table.calibration import Sample, fit_ruler
from gpuclust.table.cells import Cells, Labels, Numbers, spell_all
from gpuclust.table.column import Column
from gpuclust.table.dates import ISO
from gpuclust.table.identifiers import identifier_reason, is_free_text, surely_free_text
from gpuclust.table.levels import MANY_LEVELS, UNSEEN, Levels, find_levels, keys_of
from gpuclust.table.numerals import MAY_BE_NUMBER
from gpuclust.table.options import ColumnOptions, Wish, listed
from gpuclust.table.reading import PROBE, Finding, Habits, Reading, find_reading
from gpuclust.table.ruler import Ruler
from gpuclust.table.survey import Answer, Moments, Question, Survey

CHOSEN = "your choice"
FREE_TEXT = "mostly distinct text"
NEAR_COPY = "a near copy"


@dataclass(frozen=True)
class Guess:
    """What the sample says of a column.

    Attributes
    ----------
    kind : as in `Column`, or "unsure" if the sample shows too few values to tell.
    order : the values of an ordinal, lowest first, if they are known.
    """

    name: Hashable
    wish: Wish
    kind: str
    reason: str
    question: Question
    sample: Sample | None = None
    order: tuple[Any, ...] | None = None


@dataclass(frozen=True)
class Rules:
    """The rules, and what they need to know of the whole table."""

    options: ColumnOptions
    habits: Habits
    n_rows: int

    def guess(
        self, name: Hashable, wish: Wish, cells: Cells, finding: Finding, weights: NDArray[np.float64] | None
    ) -> Guess:
        reading = finding.as_categories()
        categories = cells.categories if isinstance(cells, Labels) else None

        def tallied(kind: str, reason: str, counted: bool = True, order: Any = None) -> Guess:
            question = Question("counts" if counted else "values", reading)
            return Guess(name, wish, kind, reason, question, None, order)

        if wish.kind == "categorical":
            reason = "every column is a category" if self.options.all_categorical else CHOSEN
            return tallied("categorical", reason, counted=False)
        if wish.kind == "ordinal" or (categories == "ordered" and wish.kind is None):
            order = (
                tuple(cells.labels.values) if wish.order is None and categories == "ordered" else wish.order
            )
            return tallied("ordinal", CHOSEN if wish.kind else "ordered categories", order=order)
        if wish.kind == "numeric" or (finding.reading.is_numeric and not categories):
            _require_numbers(name, finding, cells)
            sample = Sample(finding.of_cells(cells), weights)
            if sample.n_distinct <= (1 if wish.kind else 2):
                return tallied("unsure", "")
            finding.refuse_doubt(name)
            return self._guess_numbers(name, wish, finding.reading, sample)
        assert isinstance(cells, Labels)
        distinct, guessing = len(cells.appearance()), self.options.drop_on_guess
        if reading.form == "digits":
            digits = Sample(Reading("number").numbers(cells), None)
            if guessing and (why := identifier_reason(name, digits, self.n_rows)):
                return ignored(name, wish, why)
            return tallied("categorical", _describe(reading))
        if distinct <= 3 and not categories:
            return tallied("unsure", "")
        many = distinct > min(MANY_LEVELS, len(cells) - cells.missing) / 2
        if guessing and many and len(cells) < self.n_rows and surely_free_text(cells, self.n_rows):
            return ignored(name, wish, FREE_TEXT)
        return tallied("categorical", "categories" if categories else "text", counted=many and guessing)

    def _guess_numbers(self, name: Hashable, wish: Wish, reading: Reading, sample: Sample) -> Guess:
        if (
            wish.kind is None
            and self.options.drop_on_guess
            and (reason := identifier_reason(name, sample, self.n_rows))
        ):
            return ignored(name, wish, reason)
        question = Question("range" if self.options.scale == "robust" else "moments", reading)
        reason = _describe(reading) + (
            " with a decimal comma" if reading.format == "," and not sample.whole else ""
        )
        return Guess(name, wish, _numeric_kind(reading), CHOSEN if wish.kind else reason, question, sample)

    def decide(self, guess: Guess, answer: Answer, survey: Survey) -> Column:
        column = Column(guess.name, guess.kind, guess.reason, guess.wish.weight)
        if guess.kind == "ignored":
            return column
        if guess.sample is not None:
            ruler = fit_ruler(guess.sample, answer, self.options.scale, guess.name)
            return replace(column, reading=guess.question.reading).with_ruler(ruler, survey.weightless)
        assert answer.tally is not None
        if guess.kind == "unsure":
            return self._decide_from_tally(guess, answer.tally, survey)
        if guess.kind == "ordinal":
            column = self._ordinal(column, guess, answer.tally)
            if guess.wish.kind or sum(value is not None for value in answer.tally) > 2:
                return column
        return self._categorical(column, guess, answer.tally, survey)

    def _decide_from_tally(self, guess: Guess, tally: dict[Any, float], survey: Survey) -> Column:
        """The sample showed hardly any values. The survey has them all, so it takes the sample's place."""
        name, wish, sampled = guess.name, guess.wish, guess.question.reading
        values = {value: weight for value, weight in tally.items() if value is not None}
        weights = np.array(list(values.values()), np.float64)
        typed = sampled.form == "number" and all(
            isinstance(value, int | float | np.float32) for value in values
        )
        cells = Numbers(np.array(list(values))) if typed else Labels.of_values(list(values))
        if isinstance(cells, Numbers) and cells.values.dtype == object:  # integers past 64 bits
            cells = Labels.of_values(list(values))
        finding = find_reading(cells, self.options, self.habits, counts=weights, insist=bool(wish.kind))
        finding = finding._replace(reading=replace(finding.reading, zone=sampled.zone))
        if wish.kind or finding.reading.is_numeric:
            _require_numbers(name, finding, cells)
            numbers = finding.of_cells(cells)
            distinct = Sample(numbers, None).n_distinct
            # The published method counts a constant among its numeric columns.
            constant = distinct == len(values) == 1 and not self.options.drop_on_guess
            if wish.kind or distinct > 2 or (constant and finding.doubt is None):
                finding.refuse_doubt(name)
                reading = finding.reading
                reason = CHOSEN if wish.kind else "one value" if constant else _describe(reading)
                column = Column(name, _numeric_kind(reading), reason, wish.weight, reading)
                return column.with_ruler(self._ruler(name, numbers, weights), survey.weightless)
        reading = finding.as_categories()
        column = Column(
            name, "categorical", "text" if reading.is_numeric else _describe(reading), wish.weight
        )
        return self._categorical(column, replace(guess, question=Question("counts", reading)), tally, survey)

    def _categorical(self, column: Column, guess: Guess, tally: dict[Any, float], survey: Survey) -> Column:
        guessing = self.options.drop_on_guess and guess.wish.kind is None
        counted, reading = guess.question.wanted == "counts", guess.question.reading
        if guessing and counted and reading.form == "words" and is_free_text(tally, survey):
            return Column(column.name, "ignored", FREE_TEXT, column.weight)
        levels, remarks = find_levels(
            tally,
            reading,
            fold=self.options.drop_on_guess,
            pool=guessing and counted,
            complete=self.options.missing == "complete",
        )
        reason = column.reason
        if guess.wish.kind is None and levels.n_values <= 2:
            reason = ("no values", "one value", "two values")[levels.n_values]
        elif reason == "text":
            first = list(filter(None, spell_all(levels.labels[:PROBE])))
            others = [label for label in first if not MAY_BE_NUMBER.fullmatch(label)]
            if 0 < 2 * len(others) < len(first):
                reason = f"numbers mixed with words, such as {others[0][:40]!r}"
        kind = "ignored" if guessing and levels.n_values < 2 else "categorical"
        return Column(column.name, kind, "; ".join([reason, *remarks]), column.weight, levels=levels)

    def _ordinal(self, column: Column, guess: Guess, tally: dict[Any, float]) -> Column:
        reading, values, order = guess.question.reading, list(tally), guess.order
        if order is None:
            found = dict(zip(keys_of(values, reading), values, strict=True))
            found.pop(None, None)
            if reading.form != "digits" and any(isinstance(key, str) for key in found):
                raise InputError(
                    f"ordinal column {column.name!r} has no order; give its values, lowest first: "
                    f"ordinal={{{column.name!r}: [{listed(found.values(), 5)}]}}"
                )
            order = tuple(found[key] for key in sorted(found))  # type: ignore[type-var]
        for reading in (guess.question.reading, Reading("words")):  # as numbers, "None" and "n/a" are equal
            if len(set(keys_of(list(order), reading))) == len(order):
                break
        else:
            raise InputError(f"the order of ordinal column {column.name!r} repeats a value")
        levels = Levels(reading, order, folds_case=True, unknown_is_missing=True)
        ranks = levels.find(values)[:-1]
        if unknown := [value for value, rank in zip(values, ranks, strict=True) if rank == UNSEEN]:
            raise InputError(f"the order of ordinal column {column.name!r} lacks {listed(unknown)}")
        weights = np.array(list(tally.values()), np.float64)
        ruler = self._ruler(column.name, Numbers(np.where(ranks < 0, np.nan, ranks)), weights)
        ruler = replace(ruler, least=ruler.place(0), most=ruler.place(len(order) - 1))
        return replace(column, levels=levels).with_ruler(ruler, weightless=False)

    def _ruler(self, name: Hashable, numbers: Numbers, weights: NDArray[np.float64]) -> Ruler:
        """For a column that has these values and no others."""
        answer = Answer(numbers.extent.low, numbers.extent.high, Moments.of(numbers, weights))
        return fit_ruler(Sample(numbers, weights), answer, self.options.scale, name)


def ignored(name: Hashable, wish: Wish, reason: str) -> Guess:
    return Guess(name, wish, "ignored", reason, Question("nothing", Reading("words")))


def _require_numbers(name: Hashable, finding: Finding, cells: Cells) -> None:
    if not finding.reading.is_numeric:
        raise InputError(f"column {name!r} is not numeric: it holds {listed(cells.labels.first_values(3))}")


def _numeric_kind(reading: Reading) -> str:
    return "date" if reading.form == "date" else "numeric"


def _describe(reading: Reading) -> str:
    if reading.form == "date":
        return "dates" if reading.format in (None, ISO) else f"dates written as {reading.format}"
    return {
        "number": "numbers",
        "duration": "durations, in seconds",
        "digits": "digits with leading zeros",
    }.get(reading.form, "text")
