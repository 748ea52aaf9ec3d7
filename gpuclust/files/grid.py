"""From the cells below a header to a table: blank rows and totals go, and doubtful rows are refused."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.files.batches import Batch, Origin
from gpuclust.files.header import Header, told_apart
from gpuclust.files.totals import find_totals


@dataclass(frozen=True)
class Grid:
    """A sheet or text file, split at its header.

    Attributes
    ----------
    frames : the rows below the header, with columns and rows both numbered; at least one frame.
    locate : where a row number is, for a message: "sales.csv, line 12".
    """

    origin: Origin
    header: Header
    frames: Iterable[pd.DataFrame]
    locate: Callable[[int], str]

    def batches(self) -> Iterator[Batch]:
        """The frames as tables, all with the same columns."""
        labels, notes = self.header.labels(), list(self.origin.notes)
        names = told_apart([label or f"column {position + 1}" for position, label in enumerate(labels)])
        written = {
            name: cells
            for name, cells in zip(names, self.header.columns, strict=True)
            if cells and cells != [name]
        }
        if self.header.titles:
            notes.append(f"Skipped {self.header.titles} title row(s) above the header.")
        if (depth := len(self.header.columns[0])) > 1:
            notes.append(f"Read {depth} rows as one header.")
        if renamed := [name for name, label in zip(names, labels, strict=True) if label and name != label]:
            notes.append(f"Numbered {len(renamed)} repeated column name(s), as in {renamed[0]!r}.")
        unused: list[int] | None = None
        for frame, is_last in _marking_last(_without_blank_rows(self.frames, notes)):
            is_first = unused is None
            if unused is None:
                unused = [c for c, label in enumerate(labels) if not label and _blank(frame[c]).all()]
            _refuse_stray_cells(self, frame, unused)
            _refuse_repeated_header(self, frame)
            frame = frame.drop(columns=unused) if unused else frame
            totals = find_totals(frame, is_first=is_first, is_last=is_last)
            if totals.doubtful:
                raise InputError(
                    f"{self.locate(frame.index[totals.doubtful[0]])} looks like a row of totals, but its "
                    "sums could not be confirmed; delete all such rows."
                )
            if rows := frame.index[totals.certain].tolist():
                notes.append(f"Left out {len(rows):,} row(s) of totals, the first at {self.locate(rows[0])}.")
                frame = frame.drop(rows)
            frame = frame.set_axis([names[column] for column in frame], axis=1).reset_index(drop=True)
            yield Batch(frame, replace(self.origin, header=written, notes=tuple(notes)))


def _marking_last(batches: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    held = next(batches)
    for batch in filter(len, batches):
        if len(held):
            yield held, False
        held = batch
    yield held, True


def _blank(column: pd.Series) -> NDArray[np.bool_]:
    blank = column.isna()
    if isinstance(column.dtype, pd.StringDtype):
        blank |= column.str.isspace().fillna(False)
    return np.asarray(blank, dtype=bool)


def _without_blank_rows(batches: Iterable[pd.DataFrame], notes: list[str]) -> Iterator[pd.DataFrame]:
    note = "Skipped rows in which every cell is empty."
    for batch in batches:
        blank = np.ones(len(batch), dtype=bool)
        for column in batch:
            if not blank.any():
                break
            blank &= _blank(batch[column])
        if blank.any() and note not in notes:
            notes.append(note)
        yield batch[~blank] if blank.any() else batch


def _refuse_stray_cells(grid: Grid, frame: pd.DataFrame, unused: list[int]) -> None:
    for column in unused:
        if len(rows := frame.index[~_blank(frame[column])]):
            raise InputError(f"{grid.locate(rows[0])} has a value in column {column + 1}; give it a name.")


def _refuse_repeated_header(grid: Grid, batch: pd.DataFrame) -> None:
    names = {
        column: cells[0] for column, cells in enumerate(grid.header.columns) if "".join(cells[:1]).strip()
    }
    if len(names) < 2 or any(map(str.isdecimal, names.values())):
        return
    # Where a name also occurs in other rows it is a value, as "milk" is under "milk" in a list of baskets.
    matches = (
        np.flatnonzero((batch[column] == name).to_numpy(bool, na_value=False))
        for column, name in names.items()
    )
    if len(rows := next(matches)) and all(np.array_equal(rows, others) for others in matches):
        raise InputError(
            f"{grid.locate(batch.index[rows[0]])} repeats the header, as in joined files; delete it."
        )
