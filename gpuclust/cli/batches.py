"""The table that a command works on, when it is never in memory as a whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.cli import messages
from gpuclust.cli.inputs import Input, weights_in, with_labels
from gpuclust.errors import InputError
from gpuclust.files.stack import Stretch


@dataclass(frozen=True)
class BatchedInput(Input):
    """`X` is an `InPieces` of the stretches."""

    stretches: Sequence[Stretch]
    quiet: bool

    @property
    def columns(self) -> list[str]:
        return self.stretches[0].columns

    @property
    def n_rows(self) -> int:
        return int(self.X.n_rows)

    def row_weights(self, column: str, decimal: str | None) -> Any:
        return partial(_weigh, column, decimal)

    def labelled(self, labels: NDArray[Any]) -> Iterator[pd.DataFrame]:
        stop = 0
        for batch in telling_notes(self.stretches, self.quiet):
            start, stop = stop, stop + len(batch)
            if stop > len(labels):
                break
            yield with_labels(batch, labels[start:stop].astype(np.int32))
        if stop != len(labels):
            raise InputError(f"{self.name} changed while it was being labelled.")


def telling_notes(stretches: Iterable[Stretch], quiet: bool) -> Iterator[pd.DataFrame]:
    """The batches. What was skipped in reading them is said once."""
    said = set()
    for batch in chain.from_iterable(stretches):
        for line in batch.attrs["notes"]:
            if line not in said:
                said.add(line)
                messages.note(line, quiet)
        yield batch


def _weigh(column: str, decimal: str | None, batch: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    return batch, weights_in(batch, column, decimal, lambda row: f"in {batch.attrs['source']} a row")
