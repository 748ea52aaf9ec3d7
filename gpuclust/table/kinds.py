"""The rules that give a column its kind: a guess from the sample, then a decision after the survey."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table.calibration import Sample, fit_ruler
from gpuclust.table.cells import Cells, Labels, Numbers, spell
from gpuclust.table.column import Column
from gpuclust.table.identifiers import identifier_reason, is_free_text, surely_free_text
from gpuclust.table.levels import MANY_LEVELS, UNSEEN, Levels, find_levels, keys_of
from gpuclust.table.options import ColumnOptions, Wish, listed
from gpuclust.table.reading import Finding, Habits, Reading, as_categories, find_reading, settled
from gpuclust.table.survey import Answer, Moments, Question, Survey

CHOSEN = "your choice"
FREE_TEXT = "mostly distinct text"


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
        reading = as_categories(finding)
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
            if not finding.reading.is_numeric:
                raise InputError(f"column {name!r} is not numeric: it holds {listed(cells.labels.values, 3)}")
            if finding.doubt is not None and wish.kind is None and len(cells.labels.appearance) <= 2:
                return tallied("unsure", "")
            reading = settled(finding, name)
            sample = Sample(reading.numbers(cells, name), weights)
            if sample.n_distinct <= 2 and (wish.kind is None or sample.n_distinct < 2):
                return tallied("unsure", "")
            return self._guess_numbers(name, wish, reading, sample)
        assert isinstance(cells, Labels)
        distinct, guessing = len(cells.appearance), self.options.drop_on_guess
        if reading.form == "digits":
            if guessing and (
                reason := self._identifier(name, Sample(Reading("number").numbers(cells), None))
            ):
                return ignored(name, wish, reason)
            return tallied("categorical", "digits with leading zeros")
        if distinct <= 3 and not categories:
            return tallied("unsure", "")
        many = distinct > min(MANY_LEVELS, len(cells) - cells.missing) / 2
        if guessing and many and len(cells) < self.n_rows and surely_free_text(cells, self.n_rows):
            return ignored(name, wish, FREE_TEXT)
        return tallied("categorical", "categories" if categories else "text", counted=many and guessing)

    def _guess_numbers(self, name: Hashable, wish: Wish, reading: Reading, sample: Sample) -> Guess:
        if wish.kind is None and self.options.drop_on_guess and (reason := self._identifier(name, sample)):
            return ignored(name, wish, reason)
        question = Question("range" if self.options.scale == "robust" else "moments", reading)
        kind = "date" if reading.form == "date" else "numeric"
        return Guess(name, wish, kind, CHOSEN if wish.kind else _describe(reading), question, sample)

    def _identifier(self, name: Hashable, sample: Sample) -> str | None:
        return identifier_reason(name, sample, self.n_rows)

    def decide(self, guess: Guess, answer: Answer, survey: Survey) -> Column:
        column = Column(guess.name, guess.kind, guess.reason, guess.wish.weight)
        if guess.kind == "ignored":
            return column
        if guess.sample is not None:
            ruler = fit_ruler(guess.sample, answer, self.options.scale, guess.name)
            column = replace(column, reading=guess.question.reading, ruler=ruler)
            return column.bounded(*map(ruler.place, answer.outer))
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
        name, wish, reading = guess.name, guess.wish, guess.question.reading
        cells, weights = Labels.of_values(list(tally)), np.array(list(tally.values()), np.float64)
        if wish.kind or sum(value is not None for value in tally) > 2:
            finding = find_reading(cells, self.options, self.habits, counts=weights, insist=bool(wish.kind))
            reading = replace(as_categories(finding), zone=reading.zone)
            if wish.kind and not finding.reading.is_numeric:
                raise InputError(f"column {name!r} is not numeric: it holds {listed(tally, 3)}")
            if finding.reading.is_numeric:
                numbers = finding.reading.numbers(cells, name) if finding.doubt is None else finding.numbers
                if wish.kind or Sample(numbers, None).n_distinct > 2:
                    reading = replace(settled(finding, name), zone=reading.zone)
                    kind = "date" if reading.form == "date" else "numeric"
                    column = Column(
                        name, kind, CHOSEN if wish.kind else _describe(reading), wish.weight, reading
                    )
                    return self._measured(column, numbers, weights)
        reason = {"digits": "digits with leading zeros", "words": "text"}.get(reading.form, "few values")
        guess = replace(guess, question=Question("counts", reading))
        return self._categorical(Column(name, "categorical", reason, wish.weight), guess, tally, survey)

    def _categorical(self, column: Column, guess: Guess, tally: dict[Any, float], survey: Survey) -> Column:
        guessing = self.options.drop_on_guess and guess.wish.kind is None
        counted, reading = guess.question.wanted == "counts", guess.question.reading
        if guessing and counted and reading.form == "words":
            blank = sum(weight for value, weight in tally.items() if not spell(value))
            cells = survey.n_rows * (1 - blank / survey.total_weight)
            if is_free_text(len(tally) - (blank > 0), cells):
                words = {spell(value).casefold() for value in tally} - {""}
                if is_free_text(len(words), cells):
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
        if len(set(keys_of(list(order), reading))) < len(order):
            raise InputError(f"the order of ordinal column {column.name!r} repeats a value")
        levels = Levels(reading, order, folds_case=True, unknown_is_missing=True)
        ranks = levels.find(values)[:-1]
        if unknown := [value for value, rank in zip(values, ranks, strict=True) if rank == UNSEEN]:
            raise InputError(f"the order of ordinal column {column.name!r} lacks {listed(unknown)}")
        numbers, weights = (
            Numbers(np.where(ranks < 0, np.nan, ranks)),
            np.array(list(tally.values()), np.float64),
        )
        column = self._measured(replace(column, levels=levels), numbers, weights)
        assert column.ruler is not None
        return column.bounded(column.ruler.place(0), column.ruler.place(len(order) - 1))

    def _measured(self, column: Column, numbers: Numbers, weights: NDArray[np.float64]) -> Column:
        """The column with a ruler for these values, which are all that it has."""
        ends = numbers.extent[:2]
        answer = Answer(*ends, ends, Moments.of(numbers, weights))
        ruler = fit_ruler(Sample(numbers, weights), answer, self.options.scale, column.name)
        return replace(column, ruler=ruler).bounded(*map(ruler.place, ends))


def ignored(name: Hashable, wish: Wish, reason: str) -> Guess:
    return Guess(name, wish, "ignored", reason, Question("nothing", Reading("words")))


def _describe(reading: Reading) -> str:
    if reading.form == "date":
        return "dates" if reading.format in (None, "ISO8601") else f"dates written as {reading.format}"
    if reading.form == "duration":
        return "durations, in seconds"
    return "numbers with a decimal comma" if reading.format == "," else "numbers"
