"""The rules that give a column its kind: a guess from the sample, then a decision after the survey."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpuclust.errors import Argument, InputError
from gpuclust.table.columns import Column
from gpuclust.table.derived import Derivation
from gpuclust.table.distributions import Distributions
from gpuclust.table.formats import PROBE, WORDS, Conventions, Detection, Format, detect_format, may_be_number
from gpuclust.table.identifiers import identifier_reason, is_free_text, surely_free_text
from gpuclust.table.levels import MANY_LEVELS, UNSEEN, Levels, find_levels, keys_of
from gpuclust.table.options import ColumnOptions, Declaration, listed
from gpuclust.table.scaling import Range
from gpuclust.table.survey import Survey, Tally
from gpuclust.table.values import Cells, Floats, Labels, Numbers, spell_all

CHOSEN = "your choice"
FREE_TEXT = "mostly distinct text"
NEAR_COPY = "a near copy"


@dataclass(slots=True)
class Guess:
    """What the sample says of a column, or of a part of one.

    Attributes
    ----------
    kind : as in `Column`, or "unsure" if the sample shows too few values to tell.
    line : where the sample's distributions have it, if it is numeric or a date. Else the survey tallies it.
    counted : whether the tally needs the weight of each value.
    order : the values of an ordinal, lowest first, if they are known.
    """

    name: Hashable
    declared: Declaration
    kind: str = "ignored"
    reason: str = CHOSEN
    format: Format = WORDS
    line: int | None = None
    range: Range = Range.OPEN
    counted: bool = True
    order: tuple[Any, ...] | None = None
    parts: list["Guess"] | None = None
    derivation: Derivation | None = None

    @property
    def features(self) -> Sequence["Guess"]:
        return () if self.kind == "ignored" else (self,) if self.parts is None else self.parts

    def settle(self, kind: str, reason: str, counted: bool = True) -> None:
        """Give it a kind other than numeric or date."""
        self.kind, self.reason, self.line, self.counted = kind, reason, None, counted

    def column(self, **encoding: Any) -> Column:
        return Column(
            self.name, self.kind, self.reason, self.declared.weight, derivation=self.derivation, **encoding
        )


class Unscaled(NamedTuple):
    """A decided feature that still needs a scaler, with all its values and their weights."""

    column: Column
    numbers: Numbers
    weights: Floats


@dataclass(frozen=True)
class Rules:
    """The rules, and what they need to know of the whole table."""

    options: ColumnOptions
    conventions: Conventions
    n_rows: int

    def guess(self, guess: Guess, cells: Cells, detection: Detection) -> None:
        """From the format. Numbers and dates go on to `guess_numbers`."""
        declared, categories = guess.declared, cells.categories if isinstance(cells, Labels) else None
        guess.format = detection.as_categories()
        if declared.kind == "categorical":
            reason = "every column is a category" if self.options.all_categorical else CHOSEN
            guess.settle("categorical", reason, counted=False)
        elif declared.kind == "ordinal" or (categories == "ordered" and declared.kind is None):
            guess.settle("ordinal", CHOSEN if declared.kind else "ordered categories")
            typed = declared.order is None and categories == "ordered"
            guess.order = tuple(cells.labels.values) if typed else declared.order
        elif declared.kind == "numeric" or (detection.format.is_numeric and not categories):
            _require_numbers(guess.name, detection, cells)
            guess.kind = "numeric"
        else:
            self._guess_text(guess, cells.labels)

    def guess_numbers(self, guess: Guess, detection: Detection, found: Distributions, line: int) -> None:
        """From the sample's numbers."""
        declared = guess.declared.kind
        if found.n_distinct[line] <= (1 if declared else 2):
            return guess.settle("unsure", "")
        detection.refuse_doubt(guess.name)
        guess.format = known = detection.format
        guessing = self.options.drop_on_guess and not declared and known.form == "number"
        if guessing and (reason := identifier_reason(guess.name, found, line, self.n_rows)):
            return guess.settle("ignored", reason)
        guess.kind, guess.reason, guess.line = known.kind, CHOSEN if declared else known.described(), line
        guess.range = Range.OPEN if known.form == "date" else Range.AMOUNT
        if not declared and known.pattern == "," and not found.whole[line]:
            guess.reason += " with a decimal comma"
        return None

    def _guess_text(self, guess: Guess, cells: Labels) -> None:
        distinct, guessing = len(cells.appearance()), self.options.drop_on_guess
        many = guessing and distinct > min(MANY_LEVELS, len(cells) - cells.missing) / 2
        if guess.format.form == "digits":
            digits = Distributions.of([Format("number").numbers(cells)], None)
            reason = guessing and identifier_reason(guess.name, digits, 0, self.n_rows)
            guess.settle("ignored" if reason else "categorical", reason or guess.format.described())
        elif distinct <= 3 and not cells.categories:
            guess.settle("unsure", "")
        elif many and len(cells) < self.n_rows and surely_free_text(cells, self.n_rows):
            guess.settle("ignored", FREE_TEXT)
        else:
            guess.settle("categorical", "categories" if cells.categories else "text", counted=many)

    def decide(self, guess: Guess, survey: Survey) -> Column | Unscaled:
        """For a feature that was tallied."""
        tally = survey.tallies[guess.name]
        if guess.kind == "unsure":
            return self._decide_unsure(guess, tally, survey)
        if guess.kind == "ordinal":
            ordinal = _ordinal(guess, tally)
            if guess.declared.kind or sum(value is not None for value in tally) > 2:
                return ordinal
        return self._categorical(guess, tally, survey)

    def _decide_unsure(self, guess: Guess, tally: Tally, survey: Survey) -> Column | Unscaled:
        """The sample showed hardly any values. The survey has them all, so it takes the sample's place."""
        declared, values = guess.declared.kind, [value for value in tally if value is not None]
        weights = np.array([tally[value] for value in values], np.float64)
        cells: Cells = Labels.of_values(values)
        if guess.format.form == "number" and all(
            isinstance(each, int | float | np.float32) for each in values
        ):
            cells = cells if (array := np.array(values)).dtype == object else Numbers(array)  # past 64 bits
        detection = detect_format(
            cells, self.options, self.conventions, counts=weights, insist=bool(declared)
        )
        detection = detection._replace(format=replace(detection.format, zone=guess.format.zone))
        if declared or detection.format.is_numeric:
            _require_numbers(guess.name, detection, cells)
            numbers, known = detection.of_cells(cells), detection.format
            distinct = len(set(numbers.values[numbers.present()].tolist()))
            # The published method counts a constant among its numeric columns.
            constant = distinct == len(values) == 1 and not self.options.drop_on_guess
            if declared or distinct > 2 or (constant and detection.doubt is None):
                detection.refuse_doubt(guess.name)
                reason = CHOSEN if declared else "one value" if constant else known.described()
                return Unscaled(
                    replace(guess, kind=known.kind, reason=reason).column(format=known), numbers, weights
                )
        known = detection.as_categories()
        reason = "text" if known.is_numeric else known.described()
        return self._categorical(replace(guess, reason=reason, format=known), tally, survey)

    def _categorical(self, guess: Guess, tally: Tally, survey: Survey) -> Column:
        options, reason = self.options, guess.reason
        guessing = options.drop_on_guess and guess.declared.kind is None
        if guessing and guess.counted and guess.format.form == "words" and is_free_text(tally, survey):
            return replace(guess, kind="ignored", reason=FREE_TEXT).column()
        levels, remarks = find_levels(
            tally,
            guess.format,
            fold=options.drop_on_guess,
            pool=guessing and guess.counted,
            missing=options.missing,
        )
        if guess.declared.kind is None and levels.n_values <= 2:
            reason = ("no values", "one value", "two values")[levels.n_values]
        elif reason == "text":
            first = list(filter(None, spell_all(levels.labels[:PROBE])))
            others = [label for label in first if not may_be_number(label)]
            if 0 < 2 * len(others) < len(first):
                reason = f"numbers mixed with words, such as {others[0][:40]!r}"
        kind = "ignored" if guessing and levels.n_values < 2 else "categorical"
        return replace(guess, kind=kind, reason="; ".join([reason, *remarks])).column(levels=levels)


def _ordinal(guess: Guess, tally: Tally) -> Unscaled:
    name, values, order = guess.name, list(tally), guess.order
    if order is None:
        found: dict[Any, Any] = dict(zip(keys_of(values, guess.format), values, strict=True))
        found.pop(None, None)
        if guess.format.form != "digits" and any(isinstance(key, str) for key in found):
            raise InputError(
                f"ordinal column {name!r} has no order; give its values, lowest first: ",
                Argument("ordinal", {name: list(found.values())[:5]}),
                column=name,
            )
        order = tuple(found[key] for key in sorted(found))
    for known in (guess.format, WORDS):  # as numbers, "None" and "n/a" are equal
        if len(set(keys_of(list(order), known))) == len(order):
            break
    else:
        raise InputError(f"the order of ordinal column {name!r} repeats a value", column=name)
    levels = Levels(known, order, folds_case=True, unknown_is_missing=True)
    ranks = levels.find(values)[:-1]
    if unknown := [value for value, rank in zip(values, ranks, strict=True) if rank == UNSEEN]:
        raise InputError(f"the order of ordinal column {name!r} lacks {listed(unknown)}", column=name)
    weights = np.array(list(tally.values()), np.float64)
    return Unscaled(guess.column(levels=levels), Numbers(np.where(ranks < 0, np.nan, ranks)), weights)


def _require_numbers(name: Hashable, detection: Detection, cells: Cells) -> None:
    if not detection.format.is_numeric:
        examples = listed(cells.labels.first_values(3))
        raise InputError(f"column {name!r} is not numeric: it holds {examples}", column=name)
