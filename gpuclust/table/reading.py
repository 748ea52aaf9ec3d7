"""Whether a column's cells are numbers, dates or words, and in what format."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table import dates, numerals
from gpuclust.table.cells import Cells, Labels, Numbers, spell, spell_all
from gpuclust.table.options import ColumnOptions

STRAY_SHARE = 0.05  # of the cells among numbers may be words
STRAY_WORDS = 5  # or this many different words, however often, beside
MANY_NUMBERS = 10  # more than this many different numbers
PROBE = 64  # values that decide whether a column is worth parsing


class Habits(NamedTuple):
    """How a table writes numbers and dates, as far as its columns agree."""

    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None

    @classmethod
    def of(cls, findings: Sequence["Finding"], separator: str | None) -> "Habits":
        proven = [finding.reading for finding in findings if finding.proven]
        marks = {reading.format for reading in proven if reading.form == "number"}
        orders = {dates.day_comes_first(each.format or "") for each in proven if each.form == "date"} - {None}
        return cls(
            marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None, separator
        )

    def bear_on(self, finding: "Finding") -> bool:
        """Whether they could change what the column showed by itself."""
        if finding.numbers is None or finding.proven:
            return False
        if finding.reading.form == "date":
            return self.day_first is not None
        return self.decimal is not None and (
            self.decimal != finding.reading.format or finding.doubt is not None
        )


@dataclass(frozen=True)
class Reading:
    """How to read a column.

    Attributes
    ----------
    form : "number", "date", "duration", "digits" (a code with leading zeros) or "words".
    format : the decimal mark or date format of text. None if the column was not text.
    zone : the time zone in which to show dates.
    """

    form: str
    format: str | None = None
    zone: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.form not in ("words", "digits")

    def numbers(self, cells: Cells, name: Hashable = None, habits: Habits | None = None) -> Numbers:
        """The cells as numbers. Text is parsed once, and each different value once.

        Training rows are read in this format. New rows come with their table's `habits`, and are read in
        another format if they show one.
        """
        if isinstance(cells, Numbers):
            if (cells.form == "date") != (self.form == "date") and cells.extent.missing < len(cells):
                raise InputError(f"column {name!r} holds {cells.form}s, but held {self.form}s in training")
            return cells
        if self not in cells.parsed:
            numbers = None
            if self.form == "number" and cells.text is not None:
                mark = self.format if habits is None else habits.decimal or self.format
                numbers = numerals.parse_plain(cells.text, _trusts_point(mark, habits or Habits()))
            if numbers is None:
                text = cells.spellings
                distinct = self.parse(text) if habits is None else self.find(text, habits).settled(name)
                numbers = _for_each_cell(distinct, cells)
            cells.parsed[self] = numbers
        return cells.parsed[self]

    def parse(self, text: Any) -> Numbers:
        """Arrow strings, none of them null, in this very format."""
        if self.form == "duration":
            return dates.parse_durations(text)
        if self.form == "date":
            return dates.parse_dates(text, self.format or dates.ISO)
        plain = numerals.parse_plain(text, self.format != ",")
        return numerals.Numerals(text).parse(self.format or ".") if plain is None else plain

    def find(self, text: Any, habits: Habits) -> "Finding":
        """Arrow strings of this form, in this format unless they or their table show another."""
        if self.form == "duration":
            return Finding(self, self.parse(text))
        if self.form == "date":
            return _find_dates(text, np.ones(len(text)), self.format, habits.day_first)
        return _find_numbers(text, habits.decimal or self.format, habits)


class Finding(NamedTuple):
    """A reading of some cells.

    Attributes
    ----------
    numbers : the different values of text under that reading.
    proven : whether the cells themselves show the format.
    doubt : a cell that could as well be read in another way, or None.
    """

    reading: Reading
    numbers: Numbers | None = None
    proven: bool = False
    doubt: str | None = None

    def as_categories(self) -> Reading:
        """The reading of a column whose values need only be told apart."""
        return self.reading if self.doubt is None else Reading("words")

    def of_cells(self, cells: Cells) -> Numbers:
        """A number for each of the cells that this was found in."""
        if isinstance(cells, Numbers):
            return cells
        assert self.numbers is not None
        cells.parsed[self.reading] = _for_each_cell(self.numbers, cells)
        return cells.parsed[self.reading]

    def settled(self, name: Hashable) -> Numbers:
        """`numbers`, unless they are in doubt."""
        self.refuse_doubt(name)
        assert self.numbers is not None
        return self.numbers

    def refuse_doubt(self, name: Hashable) -> None:
        if self.doubt is None:
            return
        cell = f"column {name!r} is ambiguous: {self.doubt!r}"
        if self.reading.form == "number":
            raise InputError(
                f"{cell} may have a decimal mark or a thousands separator; "
                "name the decimal mark with decimal='.' or decimal=',' (--decimal) when fitting"
            )
        one = self.reading.format or ""
        other = one.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
        raise InputError(
            f"{cell} may have the day or the month first; "
            f"give date_format={one!r} or date_format={other!r} (--date-format) when fitting"
        )


def find_reading(
    cells: Cells, options: ColumnOptions, habits: Habits, *, counts: Any = None, insist: bool = False
) -> Finding:
    """How a sample reads.

    `counts` says how many rows each cell stands for. With `insist`, any number among words is enough.
    """
    if isinstance(cells, Numbers):
        given = {"number": options.decimal, "date": options.date_format}.get(cells.form)
        return Finding(Reading(cells.form, given, cells.zone))
    probe = spell_all(cells.first_values(PROBE))
    in_digits = any(map(numerals.MAY_BE_NUMBER.fullmatch, probe))
    in_dates = bool(options.date_format or dates.formats_of(probe[:8]))
    in_durations = any(map(dates.DURATION.fullmatch, probe[:8]))
    if not (in_digits or in_dates or in_durations or insist):
        return Finding(Reading("words"))
    text, counts = cells.spellings, cells.counts(counts)[:-1]
    if in_dates:
        found = _find_dates(text, counts, options.date_format, habits.day_first)
        if _mostly_read(found, text, counts, insist):
            return found
    if in_durations and _mostly_read(found := Reading("duration").find(text, habits), text, counts, insist):
        return found
    if in_digits or insist:
        found = _find_numbers(text, options.decimal or habits.decimal, habits)
        if _mostly_read(found, text, counts, insist):
            coded = not insist and numerals.is_padded_code(text, counts)
            return Finding(Reading("digits")) if coded else found
        if insist and numerals.holds_no_value(text)[counts > 0].all():
            return found
    return Finding(Reading("words"))


def read_numbers(cells: Cells, name: Hashable, decimal: str | None, separator: str | None) -> Numbers:
    """A column that has to be numbers, such as row weights. Any other cell is missing."""
    return Reading("number", decimal).numbers(cells, name, Habits(separator=separator))


def _trusts_point(mark: str | None, habits: Habits) -> bool:
    """Whether the point in "1.234" is surely a decimal point."""
    return mark == "." or (mark is None and habits.separator != ";")


def _find_numbers(text: Any, expected: str | None, habits: Habits) -> Finding:
    continental = habits.separator == ";"
    usual = expected or ("," if continental else ".")
    if (numbers := numerals.parse_plain(text, _trusts_point(expected, habits))) is not None:
        proven = numerals.proves_point(text)
        return Finding(Reading("number", "." if proven else usual), numbers, proven)
    found = numerals.Numerals(text)
    proven_mark, cell, likely = found.marks()
    mark = proven_mark or expected or (usual if cell is None else None)
    if mark is None and cell is not None:
        if "," in cell:
            mark = likely or ("," if continental else None)
        else:  # a point is a decimal point, unless the file looks continental
            mark = likely if continental or "€" in cell else "."
    reading, doubt = Reading("number", mark or usual), cell if mark is None else None
    return Finding(reading, found.parse(mark or usual), proven_mark is not None, doubt)


def _find_dates(text: Any, counts: NDArray[Any], expected: str | None, day_first: bool | None) -> Finding:
    """The format that reads most cells. The expected one wins a tie."""
    parsed = {} if expected is None else {expected: dates.parse_dates(text, expected)}
    if expected is None or parsed[expected].extent.missing:
        for each in dates.formats_of(map(spell, text[:PROBE].to_pylist()))[:8] or [dates.ISO]:
            if each not in parsed:
                parsed[each] = dates.parse_dates(text, each)
    scores = {each: counts[numbers.present()].sum() for each, numbers in parsed.items()}
    best = [each for each, score in scores.items() if score == max(scores.values())]
    # A few slips do not overrule the format that the user gave, or that training showed.
    if expected is not None and scores[expected] >= (1 - STRAY_SHARE) * scores[best[0]]:
        return Finding(Reading("date", expected), parsed[expected])
    best = [each for each in best if dates.day_comes_first(each) == day_first] or best
    numbers, doubt = parsed[best[0]], None
    for rival in best[1:]:
        if (differ := np.abs(parsed[rival].values - numbers.values) > 0).any():
            doubt = spell(text[int(differ.argmax())].as_py())
    return Finding(Reading("date", best[0]), numbers, len(best) == 1, doubt)


def _mostly_read(found: Finding, text: Any, counts: NDArray[Any], insist: bool) -> bool:
    assert found.numbers is not None
    read = found.numbers.present() & (counts > 0)
    if insist or not read.any() or not found.numbers.extent.missing:
        return bool(read.any())
    stray = _stray(found.numbers, text) & (counts > 0)
    strays, cells = counts[stray].sum(), counts[read | stray].sum()
    if strays <= STRAY_SHARE * cells or (strays == 1 and np.count_nonzero(read) > 2):
        return True
    return bool(np.count_nonzero(stray) <= STRAY_WORDS and np.count_nonzero(read) > MANY_NUMBERS)


def _stray(numbers: Numbers, text: Any) -> Any:
    """Marks the text that is neither a number nor a way to say that there is none."""
    return ~(numbers.present() | np.isinf(numbers.values) | numerals.holds_no_value(text))


def _for_each_cell(distinct: Numbers, cells: Labels) -> Numbers:
    """From a number for each different value to one for each cell."""
    unreadable = 0
    if distinct.extent.missing and (stray := _stray(distinct, cells.spellings)).any():
        unreadable = int(cells.counts()[:-1][stray].sum())
    if distinct.values.dtype.kind == "f":
        values, absent = np.append(distinct.values, np.nan), None
    else:
        values = np.append(distinct.values, distinct.values[:1])
        absent = np.append(~distinct.present(), True)[cells.codes]
    return Numbers(values[cells.codes], absent, form=distinct.form, unreadable=unreadable)
