"""Whether a column's cells are numbers, dates or words, and in what format."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import Argument, InputError
from gpuclust.files import numerals
from gpuclust.table import dates
from gpuclust.table.options import ColumnOptions
from gpuclust.table.values import Cells, Labels, Numbers, Strings, spell, spell_all

STRAY_SHARE = 0.05  # of the cells among numbers may be words
STRAY_WORDS = 5  # or this many different words, however often, beside
MANY_NUMBERS = 10  # more than this many different numbers
PROBE = 64  # values that decide whether a column is worth parsing

_DESCRIPTIONS = {
    "number": "numbers",
    "duration": "durations, in seconds",
    "digits": "digits with leading zeros",
}

may_be_number = numerals.MAY_BE_NUMBER.fullmatch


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
    form : "number", "date", "duration", "digits" (a code with leading zeros) or "words".
    pattern : the decimal mark or date format of text. None if the column was not text.
    zone : the time zone in which to show dates.
    """

    form: str
    pattern: str | None = None
    zone: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.form not in ("words", "digits")

    @property
    def is_plain(self) -> bool:
        """Whether typed numbers are taken as they are."""
        return self.form != "date"

    @property
    def kind(self) -> str:
        """Of a column that is used as numbers."""
        return "date" if self.form == "date" else "numeric"

    def described(self) -> str:
        if self.form == "date":
            return "dates" if self.pattern in (None, dates.ISO) else f"dates written as {self.pattern}"
        return _DESCRIPTIONS.get(self.form, "text")

    def numbers(self, cells: Cells, name: Hashable = None, conventions: Conventions | None = None) -> Numbers:
        """The cells as numbers. Text is parsed once, and each different value once.

        Training rows are read in this format. New rows come with their table's `conventions`, and are read in
        another format if they show one.
        """
        if isinstance(cells, Numbers):
            if (cells.form == "date") != (self.form == "date") and cells.extent.missing < len(cells):
                raise InputError(f"column {name!r} holds {cells.form}s, but held {self.form}s in training")
            return cells
        if self not in cells.parsed:
            numbers = None
            if self.form == "number" and cells.text is not None:
                mark = self.pattern if conventions is None else conventions.decimal or self.pattern
                numbers = _parse_plain(cells.text, _trusts_point(mark, conventions or Conventions()))
            if numbers is None:
                text = cells.spellings
                distinct = (
                    self.parse(text) if conventions is None else self.detect(text, conventions).settled(name)
                )
                numbers = _for_each_cell(distinct, cells)
            cells.parsed[self] = numbers
        return cells.parsed[self]

    def parse(self, text: Strings) -> Numbers:
        """Arrow strings, none of them null, in this very format."""
        if self.form == "duration":
            return dates.parse_durations(text)
        if self.form == "date":
            return dates.parse_dates(text, self.pattern or dates.ISO)
        plain = _parse_plain(text, self.pattern != ",")
        return Numbers(*numerals.Numerals(text).parse(self.pattern or ".")) if plain is None else plain

    def detect(self, text: Strings, conventions: Conventions) -> "Detection":
        """Arrow strings of this form, in this format unless they or their table show another."""
        if self.form == "duration":
            return Detection(self, self.parse(text))
        if self.form == "date":
            return _find_dates(text, np.ones(len(text)), self.pattern, conventions.day_first)
        return _find_numbers(text, conventions.decimal or self.pattern, conventions)


WORDS = Format("words")


class Detection(NamedTuple):
    """The format that some cells seem to have.

    Attributes
    ----------
    numbers : the different values of text in that format.
    proven : whether the cells themselves show the format.
    doubt : a cell that could as well be read in another way, or None.
    """

    format: Format
    numbers: Numbers | None = None
    proven: bool = False
    doubt: str | None = None

    def as_categories(self) -> Format:
        """The format of a column whose values need only be told apart."""
        return self.format if self.doubt is None else WORDS

    def of_cells(self, cells: Cells) -> Numbers:
        """A number for each of the cells that this was found in."""
        if isinstance(cells, Numbers):
            return cells
        assert self.numbers is not None
        cells.parsed[self.format] = _for_each_cell(self.numbers, cells)
        return cells.parsed[self.format]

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
            one, either = self.format.pattern or "", "the day or the month first"
            other = one.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
            choices = Argument("date_format", one), Argument("date_format", other)
        cause = f"column {name!r} is ambiguous: {self.doubt!r} may have {either}; give "
        raise InputError(cause, choices[0], " or ", choices[1], " when fitting", column=name)


def detect_format(
    cells: Cells,
    options: ColumnOptions,
    conventions: Conventions,
    *,
    counts: Any = None,
    insist: bool = False,
) -> Detection:
    """How a sample reads.

    `counts` says how many rows each cell stands for. With `insist`, any number among words is enough.
    """
    if isinstance(cells, Numbers):
        given = {"number": options.decimal, "date": options.date_format}.get(cells.form)
        return Detection(Format(cells.form, given, cells.zone))
    probe = spell_all(cells.first_values(PROBE))
    in_digits = any(map(may_be_number, probe))
    in_dates = bool(options.date_format or dates.formats_of(probe[:8]))
    in_durations = any(map(dates.DURATION.fullmatch, probe[:8]))
    if not (in_digits or in_dates or in_durations or insist):
        return Detection(WORDS)
    text, counts = cells.spellings, cells.counts(counts)[:-1]
    if in_dates:
        found = _find_dates(text, counts, options.date_format, conventions.day_first)
        if _mostly_read(found, text, counts, insist):
            return found
    if in_durations and _mostly_read(
        found := Format("duration").detect(text, conventions), text, counts, insist
    ):
        return found
    if in_digits or insist:
        found = _find_numbers(text, options.decimal or conventions.decimal, conventions)
        if _mostly_read(found, text, counts, insist):
            coded = not insist and numerals.is_padded_code(text, counts)
            return Detection(Format("digits")) if coded else found
        if insist and numerals.holds_no_value(text)[counts > 0].all():
            return found
    return Detection(WORDS)


def read_numbers(cells: Cells, name: Hashable, decimal: str | None, separator: str | None) -> Numbers:
    """A column that has to be numbers, such as row weights. Any other cell is missing."""
    return Format("number", decimal).numbers(cells, name, Conventions(separator=separator))


def _parse_plain(text: Strings, with_points: bool) -> Numbers | None:
    parsed = numerals.parse_plain(text, with_points)
    return None if parsed is None else Numbers(*parsed)


def _trusts_point(mark: str | None, conventions: Conventions) -> bool:
    """Whether the point in "1.234" is surely a decimal point."""
    return mark == "." or (mark is None and conventions.separator != ";")


def _find_numbers(text: Strings, expected: str | None, conventions: Conventions) -> Detection:
    continental = conventions.separator == ";"
    usual = expected or ("," if continental else ".")
    if (numbers := _parse_plain(text, _trusts_point(expected, conventions))) is not None:
        proven = numerals.proves_point(text)
        return Detection(Format("number", "." if proven else usual), numbers, proven)
    found = numerals.Numerals(text)
    proven_mark, cell, likely = found.marks()
    mark = proven_mark or expected or (usual if cell is None else None)
    if mark is None and cell is not None:
        if "," in cell:
            mark = likely or ("," if continental else None)
        else:  # a point is a decimal point, unless the file looks continental
            mark = likely if continental or "€" in cell else "."
    known, doubt = Format("number", mark or usual), cell if mark is None else None
    return Detection(known, Numbers(*found.parse(mark or usual)), proven_mark is not None, doubt)


def _find_dates(
    text: Strings, counts: NDArray[Any], expected: str | None, day_first: bool | None
) -> Detection:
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
        return Detection(Format("date", expected), parsed[expected])
    best = [each for each in best if dates.day_comes_first(each) == day_first] or best
    numbers, doubt = parsed[best[0]], None
    for rival in best[1:]:
        if (differ := np.abs(parsed[rival].values - numbers.values) > 0).any():
            doubt = spell(text[int(differ.argmax())].as_py())
    return Detection(Format("date", best[0]), numbers, len(best) == 1, doubt)


def _mostly_read(found: Detection, text: Strings, counts: NDArray[Any], insist: bool) -> bool:
    assert found.numbers is not None
    read = found.numbers.present() & (counts > 0)
    if insist or not read.any() or not found.numbers.extent.missing:
        return bool(read.any())
    stray = _stray(found.numbers, text) & (counts > 0)
    strays, cells = counts[stray].sum(), counts[read | stray].sum()
    if strays <= STRAY_SHARE * cells or (strays == 1 and np.count_nonzero(read) > 2):
        return True
    return bool(np.count_nonzero(stray) <= STRAY_WORDS and np.count_nonzero(read) > MANY_NUMBERS)


def _stray(numbers: Numbers, text: Strings) -> Any:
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
