"""Which of the first rows of a sheet or text file names the columns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from typing import NamedTuple

import pyarrow as pa

from gpuclust.errors import Argument, InputError
from gpuclust.files.numerals import NO_VALUE, is_number

_HEAD_ROWS = 200
_HEADER_ROW = Argument("header_row")


class Row(NamedTuple):
    """A row as text, with the lines that it starts and ends on, counted from 1."""

    line: int
    last_line: int
    cells: list[str]
    numbers: frozenset[int] = frozenset()  # the columns in which it has one

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Header:
    cells: list[str]  # as written, one for each cell of a data row; "" where a column has no name
    last_line: int  # the data follow it
    titles: int  # rows with text above it


def find_header(rows: Iterable[Row], line: int | None, place: str) -> Header:
    """The header among `rows`: the one on `line`, or none if that is 0, or else the first below the titles.

    `place` starts a message about a row, as in "sales.csv, line".
    """
    head = list(islice((row for row in rows if row.filled and row.last_line >= (line or 0)), _HEAD_ROWS))
    if not head or (line and head[0].line != line):
        raise InputError(f"{place} {line or 1} is empty, so it cannot be the header.")
    head = _with_numbers(head)
    data = head[len(head) // 2 :]
    width = Counter(len(row.cells) for row in data).most_common(1)[0][0]
    if line == 0:
        return Header([""] * width, head[0].line - 1, 0)
    position = 0
    if line is None:
        numeric = _number_columns(data if len(head) > 1 else [], width)
        position = _below_titles(head, width, numeric)
        _refuse_doubtful(head[position], head[position + 1 :], numeric, place)
    header = head[position]
    named = max(column for column in range(len(header.cells)) if header.cell(column)) + 1
    if len(header.cells) < width and any(row.cell(c) for row in data for c in range(named, width)):
        raise InputError(
            f"{place} {header.line}: the header has {len(header.cells)} cells but the rows have {width}; "
            "name every column, or choose another header with ",
            _HEADER_ROW,
            " or separator with ",
            Argument("sep"),
            ".",
        )
    return Header((header.cells + [""] * width)[: max(named, width)], header.last_line, position)


def _with_numbers(rows: list[Row]) -> list[Row]:
    cells = list({cell for row in rows for cell in row.cells})
    numbers = set(compress(cells, is_number(pa.array(cells, pa.string()))))
    return [
        row._replace(numbers=frozenset(c for c, cell in enumerate(row.cells) if cell in numbers))
        for row in rows
    ]


def _number_columns(data: list[Row], width: int) -> list[int]:
    def holds_numbers(column: int) -> bool:
        filled = sum(row.cell(column).lower() not in NO_VALUE for row in data)
        return sum(column in row.numbers for row in data) > 0.8 * filled

    return list(filter(holds_numbers, range(width)))


def _has_only_words(row: Row, numeric: list[int]) -> bool:
    """Whether the row has a word over every column of numbers, as a header has."""
    worded = all(row.cell(column).lower() not in NO_VALUE for column in numeric)
    return bool(numeric) and worded and row.numbers.isdisjoint(numeric)


def _below_titles(head: list[Row], width: int, numeric: list[int]) -> int:
    """A title fills at most half of the columns, or is followed by a fuller row that is clearly a header."""
    fullest = max(row.filled for row in head if len(row.cells) == width)
    first = next(
        position
        for position, row in enumerate(head)
        if row.filled > fullest / 2 or (fullest == 2 and row.cell(width - 1))  # or an unnamed index column
    )
    for position, row in enumerate(head[first:], first):
        if row.filled >= fullest:
            return position if _has_only_words(row, numeric) else first
        if numeric and row.numbers.issuperset(numeric):
            break
    return first


def _refuse_doubtful(header: Row, below: list[Row], numeric: list[int], place: str) -> None:
    if below and _looks_like_data(header, below, numeric):
        raise InputError(
            f"{place} {header.line} looks like data, not column names; set ",
            _HEADER_ROW,
            f" to 0 if there is no header, or to {header.line} if this is it.",
        )
    if len(below) > 1 and _looks_like_units(below[0], below[1:], numeric):
        raise InputError(
            f"{place} {below[0].line} has no numbers where the other rows do, like units or a second header; "
            f"delete it, or set ",
            _HEADER_ROW,
            f" to {below[0].line} if it is the header or {header.line} if it is data.",
        )


def _recurs(row: Row, below: list[Row], column: int) -> bool:
    return bool(row.cell(column)) and any(other.cell(column) == row.cell(column) for other in below)


def _looks_like_data(row: Row, below: list[Row], numeric: list[int]) -> bool:
    cells = [cell for column in numeric if (cell := row.cell(column)).lower() not in NO_VALUE]
    if cells:
        return len(cells) == len(row.numbers.intersection(numeric)) and not _are_series(cells)
    others = [other for other in below if other.cells != row.cells]  # joined files repeat their header
    return sum(_recurs(row, others, column) for column in range(len(row.cells))) > row.filled / 2


def _are_series(cells: list[str]) -> bool:
    """Whether these numbers are names after all: 0, 1, 2, ... or rising years."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    years = min(steps) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
    return years or (steps == {1} and (numbers[0] == 0 or len(numbers) > 3))


def _looks_like_units(row: Row, below: list[Row], numeric: list[int]) -> bool:
    words = [
        row.cell(c) for c in numeric if row.cell(c).lower() not in NO_VALUE and not _recurs(row, below, c)
    ]
    if not words or row.numbers.intersection(numeric):
        return False
    return len(words) == row.filled or len(set(words)) > 1
