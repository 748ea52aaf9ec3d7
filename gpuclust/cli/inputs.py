"""The table that a command works on, and its rows with their labels."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.contract import tiles
from gpuclust.cli import messages
from gpuclust.cli.choices import Outputs, ReadingChoices
from gpuclust.errors import InputError
from gpuclust.estimators.sources import open_source
from gpuclust.files.reading import read_table
from gpuclust.files.writing import check_output, write_table
from gpuclust.table.frames import as_table
from gpuclust.table.reading import read_numbers

LABELS = "cluster"
EARLIER_LABELS = "previous_cluster"


@dataclass(frozen=True)
class Input:
    """A table held in memory. Commands use only these members, so a table held elsewhere can stand in.

    Attributes
    ----------
    X : what the estimators are given.
    """

    name: str
    X: Any

    @classmethod
    def read(cls, path: str, choices: ReadingChoices, quiet: bool = False) -> "Input":
        table = read_table(path, **asdict(choices))
        for line in table.attrs["notes"]:
            messages.note(line, quiet)
        return cls(table.attrs["source"], table)

    @property
    def columns(self) -> list[str]:
        return list(self.X.columns)

    @property
    def n_rows(self) -> int:
        return len(self.X)

    @property
    def sample(self) -> pd.DataFrame:
        """The rows that the summary and the report look at."""
        return open_source(self.X).in_memory()

    def row_weights(self, column: str, decimal: str | None) -> Any:
        return weights_in(self.X, column, decimal, lambda row: f"row {row + 1}")

    def sizes(self, labels: NDArray[Any], n_clusters: int) -> list[int]:
        # In tiles, because bincount widens its input to eight bytes a row.
        counts = (np.bincount(labels[tile], minlength=n_clusters) for tile in tiles(len(labels), 1))
        return [int(size) for size in sum(counts, np.zeros(n_clusters, int))]

    def labelled(self, labels: NDArray[Any]) -> Iterator[pd.DataFrame]:
        """The rows in order, in batches, with their labels."""
        yield with_labels(self.X, labels)


def weights_in(
    batch: pd.DataFrame, column: str, decimal: str | None, locate: Callable[[int], str]
) -> NDArray[np.float64]:
    table = as_table(batch[[column]])
    numbers = read_numbers(table[0], column, decimal, table.separator)
    weights = np.asarray(numbers.values, dtype=np.float64)
    if len(bad := np.flatnonzero(~(numbers.present() & (weights >= 0)))):
        cell = batch[column].iloc[bad[0]]
        raise InputError(
            f"--row-weight needs a number of 0 or more in every row, but {locate(bad[0])} of {column!r} "
            f"{'is empty' if pd.isna(cell) else f'holds {str(cell)!r}'}."
        )
    return weights


def with_labels(batch: pd.DataFrame, labels: NDArray[Any]) -> pd.DataFrame:
    """The batch plus a last column of labels. A column that had that name is kept under another."""
    labelled = batch.rename(columns={LABELS: _free_name(list(batch.columns))})
    labelled[LABELS] = labels
    return labelled


def check_fits(table: Input, outputs: Outputs) -> None:
    """Refuse, before the long work, an output format that cannot hold the table."""
    if outputs.table is not None:
        check_output(outputs.table, (table.n_rows, len(table.columns) + 1))


def write_labelled(table: Input, labels: NDArray[Any], outputs: Outputs) -> None:
    if outputs.table is None:
        return
    write_table(outputs.table, table.labelled(labels))
    if LABELS in table.columns:
        messages.note(f"The input's {LABELS!r} is kept as {_free_name(table.columns)!r}.", outputs.quiet)
    if outputs.table != "-":
        messages.note(f"Wrote {table.n_rows:,} labelled rows to {outputs.table}", outputs.quiet)


def _free_name(taken: list[str]) -> str:
    names = (EARLIER_LABELS if number == 1 else f"{EARLIER_LABELS}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)
