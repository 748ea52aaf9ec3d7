"""The rules that give a column its kind: a guess from the sample, then a decision after the survey.

A kind of column is added here: as a `Format` if it is one feature, or as parts with a `Derivation`.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gpuclust.errors import Argument, InputError
from gpuclust.files.numerals import MAY_BE_NUMBER
from gpuclust.table.columns import Column
from gpuclust.table.dates import COMPACT
from gpuclust.table.derived import (
    Derivation,
    Element,
    Tick,
    TimeOfDay,
    quietest_time,
    vector_length,
)
from gpuclust.table.detection import detect_format
from gpuclust.table.distributions import Distributions
from gpuclust.table.formats import PROBE, WORDS, Conventions, Detection, Format
from gpuclust.table.identifiers import (
    ADDRESSES,
    FEW_VALUES,
    FREE_TEXT,
    ROW_NUMBER,
    is_free_text,
    judge_integers,
    judge_text,
)
from gpuclust.table.levels import MANY_LEVELS, UNSEEN, Levels, find_levels, keys_of
from gpuclust.table.options import ColumnOptions, Declaration, listed
from gpuclust.table.sentinels import find_placeholder_dates, find_sentinels
from gpuclust.table.survey import Survey, Tally
from gpuclust.table.ticks import TICK_BOX, find_items
from gpuclust.table.values import Cells, Floats, Labels, Numbers, spell_all

CHOSEN = "your choice"
NEAR_COPY = "a near copy"
FOR_MISSING = "for missing"


_NUMBER = Format("number")
_TICKED = Levels(_NUMBER, (False, True), ((None, 0),), is_tick=True)


@dataclass(slots=True)
class Guess:
    """What the sample says of a column, or of a part of one.

    Attributes
    ----------
    kind : as in `Column`, or "unsure" if the sample shows too few values to tell.
    line : where the sample's distributions have it, if it is numeric or a date.
    levels : if they are known already. With neither these nor a line, the survey tallies it.
    counted : whether the tally needs the weight of each value.
    order : the values of an ordinal, lowest first, if they are known.
    """

    name: Hashable
    declared: Declaration
    kind: str = "ignored"
    reason: str = CHOSEN
    format: Format = WORDS
    line: int | None = None
    levels: Levels | None = None
    counted: bool = True
    order: tuple[Any, ...] | None = None
    parts: list["Guess"] | None = None
    derivation: Derivation | None = None

    @property
    def features(self) -> Sequence["Guess"]:
        return () if self.kind == "ignored" else (self,) if self.parts is None else self.parts

    @property
    def droppable(self) -> bool:
        return self.declared.kind is None and not self.declared.wanted

    def settle(self, kind: str, reason: str, counted: bool = True) -> None:
        """Give it a kind other than numeric or date."""
        self.kind, self.reason, self.line, self.counted = kind, reason, None, counted

    def split(self, kind: str, reason: str, form: str, parts: Iterable[tuple[str, Derivation]]) -> None:
        """Let parts with these endings to its name stand for it."""
        self.settle(kind, reason)
        known = replace(_NUMBER, missing_values=self.format.missing_values) if form == "vector" else _NUMBER
        levels, self.format = _TICKED if form == "set" else None, Format(form)
        self.parts = [
            Guess(
                f"{self.name}{ending}" if ending else self.name,
                self.declared,
                kind,
                reason,
                known,
                levels=levels,
                derivation=derivation,
            )
            for ending, derivation in parts
        ]

    def note_sentinels(self, codes: Sequence[float]) -> None:
        found: tuple[Any, ...] = tuple(int(code) if code.is_integer() else code for code in codes)
        if self.format.form == "date":
            seconds = np.rint(np.multiply(codes, 86_400)).astype("M8[s]")
            found = tuple(str(each).removesuffix("T00:00:00") for each in seconds)
        self.format = replace(self.format, missing_values=self.format.missing_values + found)

    def column(self, **encoding: Any) -> Column:
        reason = self.reason
        if (
            codes := self.format.missing_values[len(self.declared.missing_values) :]
        ) and self.kind != "ignored":
            reason += f"; {listed(codes)} {'is a code' if len(codes) == 1 else 'are codes'} {FOR_MISSING}"
        return Column(
            self.name, self.kind, reason, self.declared.weight, derivation=self.derivation, **encoding
        )


class Unscaled(NamedTuple):
    """A decided feature that still needs a scaler, with all its values and their weights."""

    column: Column
    numbers: Numbers
    weights: Floats


@dataclass(frozen=True)
class Rules:
    """The rules, and what they need to know of the whole table.

    Attributes
    ----------
    n_rows : if every row is listed several times, that many count as one.
    """

    options: ColumnOptions
    conventions: Conventions
    n_rows: int

    def guess(self, guess: Guess, cells: Cells, detection: Detection) -> None:
        """From the format. What is "numeric" and has no parts goes on to `guess_numbers`."""
        declared, categories = guess.declared, cells.categories if isinstance(cells, Labels) else None
        name, guess.format = guess.name, detection.as_categories()
        if declared.kind == "categorical":
            reason = "every column is a category" if self.options.all_categorical else CHOSEN
            guess.settle("categorical", reason, counted=False)
        elif declared.kind == "ordinal" or (categories == "ordered" and declared.kind is None):
            guess.settle("ordinal", CHOSEN if declared.kind else "ordered categories")
            typed = declared.order is None and categories == "ordered"
            guess.order = tuple(cells.labels.values) if typed else declared.order
        elif guess.format.form == "words" and not categories and (length := vector_length(cells.labels)):
            elements = ((f"[{index}]", Element((name,), index, length)) for index in range(length))
            guess.split("numeric", f"lists of {length:,} numbers", "vector", elements)
        elif declared.kind == "numeric" or (detection.format.is_numeric and not categories):
            _require_numbers(name, detection, cells)
            guess.kind, guess.format = "numeric", detection.format
            timed = self.guesses(guess) and guess.format.form == "duration" and isinstance(cells, Labels)
            if timed and (start := quietest_time(name, detection.of_cells(cells).values)) is not None:
                reason = f"times of day, on a circle that is opened at {start // 3600:02}:00"
                guess.split("numeric", reason, "clock", [("", TimeOfDay((name,), start, guess.format))])
        else:
            self._guess_text(guess, cells.labels, detection.mixed)

    def guesses(self, guess: Guess) -> bool:
        """Whether more may be made of this column than its format says."""
        return self.options.drop_on_guess and guess.declared.kind is None

    def sentinels(self, guesses: Iterable[Guess], found: Distributions) -> dict[int, tuple[float, ...]]:
        """The codes for missing in these guesses' lines, which their formats then know too."""
        suspects = {each.line: each for each in guesses if each.line is not None and self.guesses(each)}
        suspects = {
            line: each for line, each in suspects.items() if not (each.derivation or found.offsets[line])
        }
        numbers = {line: each.name for line, each in suspects.items() if each.format.form == "number"}
        codes = find_sentinels(found, numbers) if numbers else {}
        for line, guess in suspects.items():
            if guess.format.form == "date" and (days := find_placeholder_dates(found, line)):
                codes[line] = days
        for line, own in codes.items():
            suspects[line].note_sentinels(own)
        return codes

    def guess_numbers(self, guess: Guess, detection: Detection, found: Distributions, line: int) -> None:
        """From the sample's numbers."""
        declared, known = guess.declared.kind, guess.format
        if found.n_distinct[line] <= (1 if declared else 2):
            guess.format = replace(detection.as_categories(), missing_values=known.missing_values)
            return guess.settle("unsure", "")
        detection.refuse_doubt(guess.name)
        guess.kind, guess.reason = known.kind, CHOSEN if declared else known.described()
        if not found.whole[line]:
            guess.reason += " with a decimal comma" * (not declared and known.pattern == ",")
        elif (
            self.guesses(guess)
            and known.form == "number"
            and not (known.prefix or known.suffix[:1].isspace())
        ):
            verdict = judge_integers(guess.name, found, line, self.n_rows, not self.options.order_free)
            if verdict is None or (verdict.reason == ROW_NUMBER and (known.suffix or not guess.droppable)):
                return None
            guess.settle(
                *verdict if verdict.kind != "ignored" or guess.droppable else ("categorical", CHOSEN)
            )
        return None

    def _guess_text(self, guess: Guess, cells: Labels, mixed_units: Sequence[str]) -> None:
        distinct, guessing = len(cells.appearance()), self.guesses(guess)
        digits = guess.format.form == "digits"
        verdict = judge_text(guess.name, cells, digits) if guessing and guess.droppable else None
        private = verdict is not None and verdict.reason == ADDRESSES
        if guessing and not private and (found := find_items(cells, guess.declared.missing_values)):
            separator, items = found
            ticks = [(f": {item}", Tick((guess.name,), separator, item)) for item in items]
            guess.split("categorical", f"sets of {len(items)} choices, between {separator!r}", "set", ticks)
        elif mixed_units and distinct > FEW_VALUES and guess.droppable:
            guess.settle(
                "ignored", f"numbers in different units, which make no one scale: {listed(mixed_units)}"
            )
        elif verdict:
            guess.settle(*verdict)
        elif digits:
            guess.settle("categorical", guess.format.described())
        elif distinct <= 3 and not cells.categories:
            guess.settle("unsure", "")
        else:
            many = guessing and (
                self.options.order_free or distinct > min(MANY_LEVELS, len(cells) - cells.missing) / 2
            )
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
            cells,
            self.options,
            self.conventions,
            guess.declared._replace(missing_values=guess.format.missing_values),
            weights,
        )
        detection = detection.changed(zone=guess.format.zone)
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
        guessing = self.guesses(guess)
        if guessing and guess.droppable and guess.format.form == "words" and len(tally) > FEW_VALUES:
            filled = sum(compress(tally.values(), spell_all(tally))) / survey.total_weight
            if filled and is_free_text(tally, filled * self.n_rows):
                return replace(guess, kind="ignored", reason=FREE_TEXT).column()
        levels, remarks = find_levels(tally, guess.format, options, guessing)
        if guess.declared.kind is None and levels.n_values <= 2:
            reason = ("no values", "one value", "two values")[levels.n_values]
        elif reason == "text":
            first = list(filter(None, spell_all(levels.labels[:PROBE])))
            others = [label for label in first if not MAY_BE_NUMBER.fullmatch(label)]
            if 0 < 2 * len(others) < len(first):
                reason = f"numbers mixed with words, such as {others[0][:40]!r}"
        kind = "ignored" if guessing and levels.n_values < 2 else "categorical"
        return replace(guess, kind=kind, reason="; ".join([reason, *remarks])).column(levels=levels)


def overruled_by(column: Column) -> str | None:
    """The option that would give the column its likeliest other kind, unless the user has chosen."""
    reason, known = column.reason, column.format or (column.levels and column.levels.format) or WORDS
    if reason.startswith((CHOSEN, "no values", "one value")):
        return None
    if column.kind == "ignored":
        return (
            "numeric" if reason.startswith((NEAR_COPY, ROW_NUMBER)) or "integers" in reason else "categorical"
        )
    if column.kind != "categorical":
        as_written = known.form == "clock" or known.pattern in COMPACT or FOR_MISSING in reason
        return "numeric" if as_written else "ignore" if known.form == "vector" else "categorical"
    if column.parts is not None:
        return "categorical"
    return "ignore" if reason.startswith(TICK_BOX) else "ordinal" if known.form == "words" else "numeric"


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
    for known in (
        guess.format,
        replace(WORDS, missing_values=guess.format.missing_values),
    ):  # as numbers, "None" and "n/a" are equal
        if len(set(keys_of(list(order), known))) == len(order):
            break
    else:
        raise InputError(f"the order of ordinal column {name!r} repeats a value", column=name)
    levels = Levels(known, order, folds_case=True, unknown_is_missing=True)
    ranks = levels.find(values)[:-1]
    if unknown := [value for value, rank in zip(values, ranks, strict=True) if rank == UNSEEN]:
        raise InputError(
            f"the order of ordinal column {name!r} lacks {listed(unknown)}; add them to it or to ",
            Argument("missing_values"),
            column=name,
        )
    weights = np.array(list(tally.values()), np.float64)
    return Unscaled(guess.column(levels=levels), Numbers(np.where(ranks < 0, np.nan, ranks)), weights)


def _require_numbers(name: Hashable, detection: Detection, cells: Cells) -> None:
    if not detection.format.is_numeric:
        examples = (
            f"numbers in {listed(detection.mixed)}"
            if detection.mixed
            else listed(cells.labels.first_values(3))
        )
        raise InputError(f"column {name!r} is not numeric: it holds {examples}", column=name)
