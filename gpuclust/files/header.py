"""Which of the first rows of a sheet or text file name the columns, and what the names are."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise
from typing import NamedTuple

from gpuclust.errors import Argument, InputError
from gpuclust.files.numerals import NO_VALUE, numbers_among

_HEAD_ROWS = 200
_DIGITS = re.compile(r"\d[\d.,]*")
_HEADER_ROW = Argument("header_row")
_IMPORT_TAG = ('{"ImportId"', "{'ImportId'")  # starts each cell of the last header row of Qualtrics
_FILLERS = ("Response", "Open-Ended Response")  # what SurveyMonkey puts below a question without parts
_NO_UNITS = {"", "-", "[-]", "(-)", "\N{EN DASH}"}  # a row of units for columns that have none


class Row(NamedTuple):
    """A row as text, with the lines that it starts and ends on, counted from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Header:
    """The rows that name the columns.

    Attributes
    ----------
    columns : for each cell of a data row, the cells above it as they were written; none without a header.
    last_line : the data follow it.
    titles : how many rows with text are above it.
    """

    columns: list[list[str]]
    last_line: int
    titles: int = 0

    def labels(self) -> list[str]:
        """Each column's first cell, and if it shares that, the next: "Rate these: tea". Empty for no name."""
        paths: list[list[str]] = []
        for cells in self.columns:
            path = [cell.strip() for cell in cells if not cell.startswith(_IMPORT_TAG)]
            if paths and any(path):  # a name holds for the blank cells to its right, as if they were merged
                first = next(depth for depth, cell in enumerate(path) if cell)
                path[:first] = paths[-1][:first]
            paths.append(path)
        paths = [
            [cell for depth, cell in enumerate(path) if cell and not (depth and cell in _FILLERS)]
            for path in paths
        ]
        shared = Counter(path[0] for path in paths if path)
        return [": ".join(path if path and shared[path[0]] > 1 else path[:1]) for path in paths]


def told_apart(names: Sequence[str]) -> list[str]:
    """The second "Other" becomes "Other (2)"."""
    taken = set(names)
    distinct: dict[str, None] = {}
    for name in names:
        if name in distinct:
            name = next(other for number in count(2) if (other := f"{name} ({number})") not in taken)
            taken.add(name)
        distinct[name] = None
    return list(distinct)


def find_header(rows: Iterable[Row], line: int | None, place: str) -> Header:
    """The header among `rows`: the one on `line`, or none if that is 0, or else the first below the titles.

    `place` starts a message about a row, as in "sales.csv, line".
    """
    head = list(islice((row for row in rows if row.last_line >= (line or 0) and row.filled), _HEAD_ROWS))
    if not head or (line and head[0].line != line):
        raise InputError(f"{place} {line or 1} is empty, so it cannot be the header.")
    data = head[len(head) // 2 :]
    width = Counter(len(row.cells) for row in data).most_common(1)[0][0]
    if line == 0:
        return Header([[] for _ in range(width)], head[0].line - 1)
    start, stop = (0, _after_tags(head, 0)) if line else _Head(head, width).header_rows(place)
    rows = head[start:stop]
    named = max(column for row in rows for column in range(len(row.cells)) if row.cell(column)) + 1
    n_cells = max(len(row.cells) for row in rows)
    if n_cells < width and any(row.cell(column) for row in data for column in range(named, width)):
        raise InputError(
            f"{place} {rows[0].line}: the header has {n_cells} cells but the rows have {width}; "
            "name every column, or choose another header with ",
            _HEADER_ROW,
            " or separator with ",
            Argument("sep"),
            ".",
        )
    columns = [["".join(row.cells[c : c + 1]) for row in rows] for c in range(max(named, width))]
    return Header(columns, rows[-1].last_line, start)


def _after_tags(rows: list[Row], start: int) -> int:
    """Where the data begin, if no row but one of import tags may extend the header."""
    tagged = (
        at for at, row in enumerate(rows[start : start + 3], start) if row.cell(0).startswith(_IMPORT_TAG)
    )
    return next(tagged, start) + 1


class _Head:
    """The first rows that have text, and what their columns hold further down."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.rows, self.width = rows, width
        data = rows[max(len(rows) // 2, 1) :]
        self.numbers = numbers_among(cell.strip() for row in rows for cell in row.cells)
        self.columns = [[row.cell(column) for row in data] for column in range(width)]
        self.numeric = [
            column
            for column, cells in enumerate(self.columns)
            if sum(map(self.numbers.__contains__, cells)) > 0.8 * sum(map(_has_value, cells))
        ]

    def header_rows(self, place: str) -> tuple[int, int]:
        """The positions at which the header starts and stops."""
        first = self._below_titles()
        for start in range(max(first - 2, 0), first + 1):
            if (stop := _after_tags(self.rows, start)) == start + 3:
                return start, stop
        # The upper row of two is often so sparse that it was passed over as a title.
        start = next((at for at in range(max(first - 2, 0), first) if self._heads_next(at)), first)
        stop = _after_tags(self.rows, start) if start == first else start + 2
        if stop == start + 1 and self._looks_like_data(start):
            line = self.rows[start].line
            raise InputError(
                f"{place} {line} looks like data, not column names; set ",
                _HEADER_ROW,
                f" to 0 if there is no header, or to {line} if this is it.",
            )
        while stop < start + 3 and self._extends_header(stop):
            stop += 1
        if self._may_be_units(stop):
            line = self.rows[stop].line
            raise InputError(
                f"{place} {line} has no numbers where the other rows do, like units or a second header; "
                "delete it, or set ",
                _HEADER_ROW,
                f" to {line} if it is the header or {self.rows[stop - 1].line} if it is data.",
            )
        return start, stop

    def _count_numbers(self, row: Row) -> int:
        return sum(row.cell(column) in self.numbers for column in self.numeric)

    def _has_only_words(self, row: Row) -> bool:
        """Whether the row has a word over every column of numbers, as a header has."""
        return (
            bool(self.numeric)
            and not self._count_numbers(row)
            and all(_has_value(row.cell(c)) for c in self.numeric)
        )

    def _recurs(self, at: int, column: int) -> bool:
        row = self.rows[at]
        others = (
            other for other in self.rows[at + 1 :] if other.cells != row.cells
        )  # joined files repeat it
        return bool(cell := row.cell(column)) and any(other.cell(column) == cell for other in others)

    def _below_titles(self) -> int:
        """A title fills at most half of the columns, or a fuller row below it is clearly a header."""
        fullest = max(row.filled for row in self.rows if len(row.cells) == self.width)
        first = next(
            at
            for at, row in enumerate(self.rows)
            if row.filled > fullest / 2 or (fullest == 2 and row.cell(self.width - 1))  # or an unnamed index
        )
        for at, row in enumerate(self.rows[first:], first):
            if row.filled >= fullest:
                return at if self._has_only_words(row) else first
            if self.numeric and self._count_numbers(row) == len(self.numeric):
                break
        return first

    def _heads_next(self, at: int) -> bool:
        """Whether a sparse row holds names that the next one lacks, or needs to tell its own apart."""
        row, below = self.rows[at : at + 2]
        names = [cell for cell in map(str.strip, below.cells) if cell]
        repeats = len(set(names)) < len(names)
        lacks = any(row.cell(column) and not below.cell(column) for column in range(self.width))
        if row.filled < 2 or below.line > row.last_line + 1 or len(row.cells) < self.width:
            return False
        return (repeats and self._has_only_words(below)) or (lacks and self._extends_header(at + 1))

    def _extends_header(self, at: int) -> bool:
        """Whether a row below a header row is surely another: parts of questions, their wording, or units."""
        if at + 2 > len(self.rows):
            return False
        above, row = self.rows[at - 1 : at + 1]
        lacks_key = (
            bool(above.cell(0)) and not row.cell(0) and all(self.columns[0][at - len(self.rows) + 1 :])
        )
        if lacks_key and any(filler in row.cells for filler in _FILLERS):
            return True
        if self._count_numbers(row):
            return False
        if row.filled > 1 and set(map(str.strip, row.cells)) <= _NO_UNITS:
            return True
        filled = [column for column in range(self.width) if _has_value(row.cell(column))]
        if lacks_key and not all(map(above.cell, filled)):
            return True
        if any(self._recurs(at, column) for column in filled):
            return False
        words = [column for column in filled if column in self.numeric]
        if lacks_key:  # then a value that is new to a column of categories tells as much as one among numbers
            return (
                sum(c in words or len(set(self.columns[c])) <= len(self.columns[c]) / 2 for c in filled) > 1
            )
        different = len({row.cell(column) for column in words}) > 1
        return len(words) > 1 and (words == filled or (words == self.numeric and different))

    def _may_be_units(self, at: int) -> bool:
        if at + 2 > len(self.rows) or self._count_numbers(row := self.rows[at]):
            return False
        words = [row.cell(c) for c in self.numeric if _has_value(row.cell(c)) and not self._recurs(at, c)]
        return len(words) == row.filled or len(set(words)) > 1

    def _looks_like_data(self, at: int) -> bool:
        row = self.rows[at]
        if cells := [cell for column in self.numeric if _has_value(cell := row.cell(column))]:
            return at + 1 < len(self.rows) and self.numbers.issuperset(cells) and not _are_series(cells)
        alike = (
            self._recurs(at, column) or self._fits(row.cell(column), column) for column in range(self.width)
        )
        return sum(alike) > row.filled / 2

    def _fits(self, cell: str, column: int) -> bool:
        """Whether a cell differs from most of its column only in its digits, as "36.1 kg" or a date may."""
        shape, cells = _DIGITS.sub("0", cell), self.columns[column]
        return "0" in shape and sum(_DIGITS.sub("0", other) == shape for other in cells) > len(cells) / 2


def _has_value(cell: str) -> bool:
    return cell.lower() not in NO_VALUE


def _are_series(cells: list[str]) -> bool:
    """Whether these numbers are names after all: 0, 1, 2, ... or rising years."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    years = min(steps) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
    return years or (steps == {1} and (numbers[0] == 0 or len(numbers) > 3))
