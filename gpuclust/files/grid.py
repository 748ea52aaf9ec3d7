"""From the cells below a header to a table: blank rows go, and rows that are not data are refused."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.files.batches import Batch, Origin
from gpuclust.files.header import Header
from gpuclust.files.totals import ends_in_totals, find_subtotal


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
        cells, notes = self.header.cells, list(self.origin.notes)
        names = [cell.strip() or f"column {position + 1}" for position, cell in enumerate(cells)]
        refuse_duplicates(names, self.origin.source)
        written = {name: cell for name, cell in zip(names, cells, strict=True) if name != cell and any(cells)}
        if self.header.titles:
            notes.append(f"Skipped {self.header.titles} title row(s) above the header.")
        unused: list[int] | None = None
        for batch, is_last in _marking_last(_without_blank_rows(self.frames, notes)):
            is_first = unused is None
            if unused is None:
                unused = [c for c, cell in enumerate(cells) if not cell.strip() and _blank(batch[c]).all()]
            _refuse_stray_cells(self, batch[unused])
            _refuse_repeated_header(self, batch)
            if is_last and len(batch) and ends_in_totals(batch, whole=is_first):
                raise InputError(f"{self.locate(batch.index[-1])} is a row of totals, not data; delete it.")
            if is_first and (row := find_subtotal(batch)) is not None:
                raise InputError(
                    f"{self.locate(batch.index[row])} is a subtotal, not data; delete all such rows."
                )
            table = batch.drop(columns=unused).rename(columns=dict(enumerate(names))).reset_index(drop=True)
            yield Batch(table, replace(self.origin, header=written, notes=tuple(notes)))


def refuse_duplicates(names: list[str], source_name: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        listed = ", ".join(map(repr, repeated[:5]))
        raise InputError(f"{source_name} has more than one column named {listed}; give each its own name.")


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


def _refuse_stray_cells(grid: Grid, unused: pd.DataFrame) -> None:
    for column in unused:
        if len(rows := unused.index[~_blank(unused[column])]):
            raise InputError(f"{grid.locate(rows[0])} has a value in column {column + 1}; give it a name.")


def _refuse_repeated_header(grid: Grid, batch: pd.DataFrame) -> None:
    names = {column: cell for column, cell in enumerate(grid.header.cells) if cell.strip()}
    if len(names) < 2 or any(map(str.isdecimal, names.values())):
        return
    # Where a name also occurs in other rows it is a value, as "milk" is under "milk" in a list of baskets.
    matches = (np.flatnonzero(batch[column].isin([name])) for column, name in names.items())
    if len(rows := next(matches)) and all(np.array_equal(rows, others) for others in matches):
        raise InputError(
            f"{grid.locate(batch.index[rows[0]])} repeats the header, as in joined files; delete it."
        )
