"""The format in which a column writes its numbers or dates, and reading cells in it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.errors import Argument, InputError
from gpuclust.files import numerals
from gpuclust.table import dates
from gpuclust.table.units import Units, strip_units
from gpuclust.table.values import Cells, Floats, Labels, Numbers, Strings, spell, spell_all

STRAY_SHARE = 0.05  # of the cells among numbers may be words
PROBE = 64  # values that decide whether a column is worth parsing

_DESCRIPTIONS = {
    "number": "numbers",
    "duration": "durations, in seconds",
    "digits": "digits with leading zeros",
}


class Conventions(NamedTuple):
    """How a table writes numbers and dates, as far as its columns agree."""

    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None

    @classmethod
    def of(cls, detections: Sequence["Detection"], separator: str | None) -> "Conventions":
        proven = [detection.format for detection in detections if detection.proven]
        marks = {each.pattern for each in proven if each.form == "number"}
        orders = {dates.day_comes_first(each.pattern or "") for each in proven if each.form == "date"} - {
            None
        }
        return cls(
            marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None, separator
        )

    def bear_on(self, detection: "Detection") -> bool:
        """Whether they could change what the column showed by itself."""
        if detection.numbers is None or detection.proven:
            return False
        if detection.format.form == "date":
            return self.day_first is not None
        return self.decimal is not None and (
            self.decimal != detection.format.pattern or detection.doubt is not None
        )


@dataclass(frozen=True)
class Format:
    """How to read a column.

    Attributes
    ----------
    form : "number", "date", "duration", "digits" (a code with leading zeros) or "words". A column that has
        parts is a "clock", a "vector" or a "set".
    pattern : the decimal mark or date format of text. None if the column was not text.
    zone : the time zone in which to show dates.
    others : further date formats, for the cells that `pattern` does not read.
    units : the endings that a number may have.
    prefix, suffix : the currency or unit, to show with a number.
    missing_values : the numbers and words that stand for a missing cell.
    """

    form: str
    pattern: str | None = None
    zone: str | None = None
    others: tuple[str, ...] = ()
    units: Units = ()
    prefix: str = ""
    suffix: str = ""
    missing_values: tuple[Any, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.form in ("number", "date", "duration")

    @property
    def is_plain(self) -> bool:
        """Whether typed numbers are taken as they are."""
        return self.form != "date" and not self.missing_values

    @property
    def kind(self) -> str:
        """Of a column that is used as numbers."""
        return "date" if self.form == "date" else "numeric"

    @cached_property
    def missing_numbers(self) -> list[float]:
        """`missing_values` as the numbers that their cells are read as."""
        if not self.missing_values or not self.is_numeric:
            return []
        given = [
            each for each in self.missing_values if isinstance(each, int | float) and self.form != "date"
        ]
        parsed = self.parse(
            Labels.of_values([each for each in self.missing_values if each not in given]).spellings
        )
        return [*given, *parsed.values[parsed.present()].tolist()]

    def described(self) -> str:
        if self.form == "date":
            spellings = " or ".join([self.pattern or "", *self.others])
            return "dates" if spellings in ("", dates.ISO) else f"dates written as {spellings}"
        unit = f" in {(self.prefix + self.suffix).strip()}" if self.prefix or self.suffix else ""
        magnitudes = ", some with a magnitude such as k or M" * any(factor != 1 for _, factor in self.units)
        return _DESCRIPTIONS.get(self.form, "text") + unit + magnitudes

    def numbers(self, cells: Cells, name: Hashable = None, conventions: Conventions | None = None) -> Numbers:
        """The cells as numbers. Text is parsed once, and each different value once.

        Training rows are read in this format. New rows come with their table's `conventions`, and are read in
        another format if they show one.
        """
        if isinstance(cells, Numbers) and not (cells.form == "number" and self.pattern in dates.COMPACT):
            if (cells.form == "date") != (self.form == "date") and cells.extent.missing < len(cells):
                raise InputError(
                    f"column {name!r} holds {cells.form}s, but held {self.form}s in training", column=name
                )
            return self.without_codes(cells)
        cells = cells.labels
        if self not in cells.parsed:
            numbers = None
            if self.form == "number" and cells.text is not None:
                mark = self.pattern if conventions is None else conventions.decimal or self.pattern
                numbers = parse_plain(cells.text, _trusts_point(mark, conventions or Conventions()))
            if numbers is None:
                text = cells.spellings
                distinct = (
                    self.parse(text) if conventions is None else self.detect(text, conventions).settled(name)
                )
                numbers = self.for_each_cell(distinct, cells)
            cells.parsed[self] = self.without_codes(numbers)
        return cells.parsed[self]

    def parse(self, text: Strings) -> Numbers:
        """Arrow strings, none of them null, in this very format."""
        if self.form == "duration":
            return dates.parse_durations(text, self.pattern)
        if self.form == "date":
            return dates.parse_dates(text, self.pattern or dates.ISO, *self.others)
        text, factors = strip_units(text, self.units) if self.units else (text, None)
        plain = parse_plain(text, self.pattern != ",")
        return _times(
            Numbers(*numerals.Numerals(text).parse(self.pattern or ".")) if plain is None else plain, factors
        )

    def detect(self, text: Strings, conventions: Conventions) -> "Detection":
        """Arrow strings of this form, in this format unless they or their table show another."""
        if self.form == "duration":
            return Detection(self, self.parse(text))
        if self.form == "date":
            return find_dates(text, np.ones(len(text)), self.pattern, conventions.day_first, self.others)
        return find_numbers(text, conventions.decimal or self.pattern, conventions, self.units)

    def without_codes(self, numbers: Numbers) -> Numbers:
        if not self.missing_numbers:
            return numbers
        coded = reduce(or_, (numbers.values == code for code in self.missing_numbers))
        if numbers.values.dtype.kind == "f":
            return replace(numbers, values=numbers.xp.where(coded, np.nan, numbers.values))
        return replace(numbers, absent=coded if numbers.absent is None else coded | numbers.absent)

    def for_each_cell(self, distinct: Numbers, cells: Labels) -> Numbers:
        """From a number for each different value to one for each cell."""
        xp, unreadable, absent = cells.xp, 0, None
        if distinct.extent.missing and (stray := strays_in(distinct, cells.spellings)).any():
            unreadable = int(
                cells.counts()[:-1][stray & ~spelling_any(cells.spellings, self.missing_values)].sum()
            )
        if distinct.values.dtype.kind == "f":
            values = np.append(distinct.values, np.nan)
        else:
            values = np.append(distinct.values, distinct.values[:1])
            absent = xp.asarray(np.append(~distinct.present(), True))[cells.codes]
        return Numbers(xp.asarray(values)[cells.codes], absent, distinct.form, unreadable=unreadable, xp=xp)


WORDS = Format("words")


class Detection(NamedTuple):
    """The format that some cells seem to have.

    Attributes
    ----------
    numbers : the different values of text in that format.
    proven : whether the cells themselves show the format.
    doubt : a cell that could as well be read in another way, or None.
    mixed : the units of numbers that are words because they have several.
    """

    format: Format
    numbers: Numbers | None = None
    proven: bool = False
    doubt: str | None = None
    mixed: tuple[str, ...] = ()

    def as_categories(self) -> Format:
        """The format of a column whose values need only be told apart."""
        return (
            self.format if self.doubt is None else Format("words", missing_values=self.format.missing_values)
        )

    def changed(self, **fields: Any) -> "Detection":
        """With these fields of its format."""
        return self._replace(format=replace(self.format, **fields))

    def of_cells(self, cells: Cells) -> Numbers:
        """A number for each of the cells that this was found in."""
        if self.numbers is None:
            return self.format.numbers(cells)
        numbers = self.format.without_codes(self.format.for_each_cell(self.numbers, cells.labels))
        cells.labels.parsed[self.format] = numbers
        return numbers

    def settled(self, name: Hashable) -> Numbers:
        """`numbers`, unless they are in doubt."""
        self.refuse_doubt(name)
        assert self.numbers is not None
        return self.numbers

    def refuse_doubt(self, name: Hashable) -> None:
        if self.doubt is None:
            return
        choices: tuple[Argument, ...] = Argument("decimal", "."), Argument("decimal", ",")
        either = "a decimal mark or a thousands separator"
        if self.format.form == "date":
            one, either = [self.format.pattern or "", *self.format.others][-1], "the day or the month first"
            choices = Argument("date_format", one), Argument("date_format", dates.swapped(one))
        cause = f"column {name!r} is ambiguous: {self.doubt!r} may have {either}; give "
        raise InputError(cause, choices[0], " or ", choices[1], " when fitting", column=name)


def read_numbers(cells: Cells, name: Hashable, decimal: str | None, separator: str | None) -> Numbers:
    """A column that has to be numbers, such as row weights. Any other cell is missing."""
    return Format("number", decimal).numbers(cells, name, Conventions(separator=separator))


def parse_plain(text: Strings, with_points: bool) -> Numbers | None:
    parsed = numerals.parse_plain(text, with_points)
    return None if parsed is None else Numbers(*parsed)


def _trusts_point(mark: str | None, conventions: Conventions) -> bool:
    """Whether the point in "1.234" is surely a decimal point."""
    return mark == "." or (mark is None and conventions.separator != ";")


def find_numbers(text: Strings, expected: str | None, conventions: Conventions, units: Units) -> Detection:
    text, factors = strip_units(text, units) if units else (text, None)
    continental = conventions.separator == ";"
    usual = expected or ("," if continental else ".")
    if (numbers := parse_plain(text, _trusts_point(expected, conventions))) is not None:
        proven = numerals.proves_point(text)
        return Detection(
            Format("number", "." if proven else usual, units=units), _times(numbers, factors), proven
        )
    found = numerals.Numerals(text)
    proven_mark, cell, likely = found.marks()
    mark = proven_mark or expected or (usual if cell is None else None)
    if mark is None and cell is not None:
        if "," in cell:
            mark = likely or ("," if continental else None)
        else:  # a point is a decimal point, unless the file looks continental
            mark = likely if continental or "€" in cell else "."
    known, doubt = Format("number", mark or usual, units=units), cell if mark is None else None
    return Detection(
        known, _times(Numbers(*found.parse(mark or usual)), factors), proven_mark is not None, doubt
    )


def _times(numbers: Numbers, factors: Floats | None) -> Numbers:
    return numbers if factors is None else Numbers(numbers.measured() * factors)


def find_dates(
    text: Strings,
    counts: NDArray[Any],
    expected: str | None,
    day_first: bool | None,
    others: tuple[str, ...] = (),
    *,
    formats: Sequence[str] = (),
    rarer: bool = False,
) -> Detection:
    """Of the `formats`, or of any that the cells suggest, the one that reads most. `expected` wins a tie."""
    parsed = {} if expected is None else {expected: dates.parse_dates(text, expected, *others)}
    if expected is None or parsed[expected].extent.missing:
        for each in (formats or dates.formats_of(map(spell, text[:PROBE].to_pylist()), rarer))[:8] or [
            dates.ISO
        ]:
            if each not in parsed:
                parsed[each] = dates.parse_dates(text, each, *others)
    scores = {each: counts[numbers.present()].sum() for each, numbers in parsed.items()}
    best = [each for each, score in scores.items() if score == max(scores.values())]
    # A few slips do not overrule the format that the user gave, or that training showed.
    if expected is not None and scores[expected] >= (1 - STRAY_SHARE) * scores[best[0]]:
        return Detection(Format("date", expected, others=others), parsed[expected])
    best = [each for each in best if dates.day_comes_first(each) == day_first] or best
    numbers, doubt = parsed[best[0]], None
    for rival in best[1:]:
        if (differ := np.abs(parsed[rival].values - numbers.values) > 0).any():
            doubt = spell(text[int(differ.argmax())].as_py())
    return Detection(Format("date", best[0], others=others), numbers, len(best) == 1, doubt)


def strays_in(numbers: Numbers, text: Strings) -> Any:
    """Marks the text that is neither a number nor a way to say that there is none."""
    return ~(numbers.present() | np.isinf(numbers.values) | numerals.holds_no_value(text))


def spelling_any(text: Strings, values: Sequence[Any]) -> NDArray[np.bool_]:
    """Marks the text that spells one of the values."""
    if not values:
        return np.zeros(len(text), np.bool_)
    return np.asarray(pc.is_in(pc.utf8_trim_whitespace(text), pa.array(spell_all(values), text.type)))
