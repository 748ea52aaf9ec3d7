"""Whether a column's cells are numbers, dates or words, and in what format."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table import dates, numerals
from gpuclust.table.cells import Cells, Labels, Numbers, spell
from gpuclust.table.options import ColumnOptions

STRAY_SHARE = 0.05  # of the cells among numbers may be words
STRAY_WORDS = 5  # or this many different words, however often, beside
MANY_NUMBERS = 10  # more than this many different numbers
PROBE = 64  # values that decide whether a column is worth parsing


@dataclass(frozen=True)
class Reading:
    """How to read a column.

    Attributes
    ----------
    form : "number", "date", "duration", "digits" (a code with leading zeros) or "words".
    format : the decimal mark or date format of text, or None if training did not show it.
    zone : the time zone in which to show dates.
    """

    form: str
    format: str | None = None
    zone: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.form not in ("words", "digits")

    def numbers(self, cells: Cells, name: Hashable = None, separator: str | None = None) -> Numbers:
        """The cells as numbers. Text is parsed once, and each different value once."""
        if isinstance(cells, Numbers):
            if cells.form != self.form and cells.extent.missing < len(cells):
                raise InputError(f"column {name!r} holds {cells.form}s, but held {self.form}s in training")
            return cells
        if self not in cells.parsed:
            plain = self.form == "number" and self.format != "," and cells.text is not None
            numbers = numerals.parse_plain(cells.text) if plain else None
            if numbers is None:
                numbers = _spread(self.parse(cells.spellings, name, separator), cells)
            cells.parsed[self] = numbers
        return cells.parsed[self]

    def parse(self, text: Any, name: Hashable = None, separator: str | None = None) -> Numbers:
        """Arrow strings, none of them null, as numbers. What they prove of their format comes first."""
        if self.form == "duration":
            return dates.parse_durations(text)
        if self.form == "date":
            found = _find_dates(text, np.ones(len(text)), self.format)
            return found.numbers if found.doubt is None else _refuse(name, found)
        found = _find_numbers(text, self.format, separator)
        return found.numbers if found.doubt is None else _refuse(name, found)


class Finding(NamedTuple):
    """A reading of some text.

    Attributes
    ----------
    numbers : the different values under that reading.
    proven : whether the cells themselves show the format.
    doubt : a cell that could as well be read in another way, or None.
    """

    reading: Reading
    numbers: Any = None
    proven: bool = False
    doubt: str | None = None


class Habits(NamedTuple):
    """How a table writes numbers and dates, as far as its columns agree."""

    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None

    @classmethod
    def of(cls, findings: Sequence[Finding], separator: str | None) -> "Habits":
        proven = [finding.reading for finding in findings if finding.proven]
        marks = {reading.format for reading in proven if reading.form == "number"}
        orders = {dates.day_comes_first(each.format or "") for each in proven if each.form == "date"} - {None}
        return cls(
            marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None, separator
        )

    def bear_on(self, finding: Finding) -> bool:
        """Whether they could change a reading that the column itself does not prove."""
        if finding.reading.form == "date":
            return finding.doubt is not None
        return self.decimal is not None and self.decimal != finding.reading.format


def find_reading(
    cells: Cells, options: ColumnOptions, habits: Habits, *, counts: Any = None, insist: bool = False
) -> Finding:
    """How a sample reads.

    `counts` says how many rows each cell stands for. With `insist`, any number among words is enough.
    """
    if isinstance(cells, Numbers):
        return Finding(Reading(cells.form, zone=cells.zone))
    probe = [spell(value) for value in cells.first_values(PROBE)]
    in_digits = [cell for cell in probe if numerals.MAY_BE_NUMBER.fullmatch(cell)]
    in_dates = bool(options.date_format or dates.formats_of(probe[:8]))
    in_durations = any(map(dates.DURATION.fullmatch, probe[:8]))
    if not (in_digits or in_dates or in_durations):
        return Finding(
            Reading("number" if all(cell.lower() in numerals.NO_VALUE for cell in probe) else "words")
        )
    text, counts = cells.spellings, cells.counts(counts)[:-1]
    if in_dates:
        found = _find_dates(text, counts, options.date_format, habits.day_first)
        if _mostly_read(found.numbers, text, counts, insist):
            return found
    if in_durations and _mostly_read(dates.parse_durations(text), text, counts, insist):
        return Finding(Reading("duration"))
    if in_digits:
        found = _find_numbers(text, options.decimal or habits.decimal, habits.separator)
        if _mostly_read(found.numbers, text, counts, insist):
            coded = not insist and numerals.has_leading_zeros(text)
            return Finding(Reading("digits")) if coded else found
    return Finding(Reading("words"))


def _find_numbers(text: Any, expected: str | None, separator: str | None) -> Finding:
    numbers = numerals.parse_plain(text)
    if numbers is not None and expected != "," and separator != ";":
        proven = numerals.proves_point(text)
        return Finding(Reading("number", "." if proven else expected), numbers, proven)
    found = numerals.Numerals(text)
    proven_mark, cell, likely = found.marks()
    mark = proven_mark or expected
    if mark is None and cell is not None:
        if "," in cell:
            mark = likely or ("," if separator == ";" else None)
        else:  # a point is a decimal point, unless the file looks continental
            mark = likely if separator == ";" or "€" in cell else "."
    doubt = cell if mark is None else None
    return Finding(Reading("number", mark), found.parse(mark or "."), proven_mark is not None, doubt)


def _find_dates(
    text: Any, counts: NDArray[Any], expected: str | None, day_first: bool | None = None
) -> Finding:
    """The format that reads most cells. The expected one wins a tie."""
    parsed = {} if expected is None else {expected: dates.parse_dates(text, expected)}
    if expected is None or parsed[expected].extent.missing:
        probe = map(spell, text[:PROBE].to_pylist())
        for each in dates.formats_of(probe)[:8] or [dates.ISO]:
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
    return Finding(Reading("date", best[0]), numbers, doubt is None, doubt)


def _mostly_read(numbers: Numbers, text: Any, counts: NDArray[Any], insist: bool) -> bool:
    read = numbers.present() & (counts > 0)
    if insist or not read.any() or not numbers.extent.missing:
        return bool(read.any())
    stray = _stray(numbers, text) & (counts > 0)
    strays, cells = counts[stray].sum(), counts[read | stray].sum()
    if strays <= STRAY_SHARE * cells or (strays == 1 and np.count_nonzero(read) > 2):
        return True
    return bool(np.count_nonzero(stray) <= STRAY_WORDS and np.count_nonzero(read) > MANY_NUMBERS)


def _stray(numbers: Numbers, text: Any) -> Any:
    """Marks the text that is neither a number nor a way to say that there is none."""
    return ~(numbers.present() | np.isinf(numbers.values) | numerals.holds_no_value(text))


def _spread(distinct: Numbers, cells: Labels) -> Numbers:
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


def settled(finding: Finding, name: Hashable) -> Reading:
    """The reading of a column that is to be used as a number."""
    if finding.doubt is not None:
        _refuse(name, finding)
    return finding.reading


def as_categories(finding: Finding) -> Reading:
    """The reading of a column whose values need only be told apart."""
    return finding.reading if finding.doubt is None else replace(finding.reading, form="words", format=None)


def _refuse(name: Hashable, finding: Finding) -> Any:
    cell = f"column {name!r} is ambiguous: {finding.doubt!r}"
    if finding.reading.form == "number":
        raise InputError(
            f"{cell} may have a decimal mark or a thousands separator; "
            "fit with decimal='.' or decimal=',' (--decimal)"
        )
    one = finding.reading.format or ""
    other = one.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    raise InputError(
        f"{cell} may have the day or the month first; "
        f"fit with date_format={one!r} or date_format={other!r} (--date-format)"
    )
