"""A column as a fitted model knows it.

A *feature* is one column of the encoded rows. Most input columns are one feature; others have `parts`.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.derived import Derivation, TimeOfDay, as_time_of_day
from gpuclust.table.formats import Conventions, Format
from gpuclust.table.frames import Table
from gpuclust.table.levels import UNSEEN, Levels
from gpuclust.table.scaling import Scaler
from gpuclust.table.values import Cells, Numbers, as_times

type Positions = Mapping[Hashable, int]  # where a table has each input column


@dataclass(frozen=True)
class Column:
    """A column's kind, the reason for it, and how its cells are encoded.

    Attributes
    ----------
    kind : "numeric", "date", "ordinal", "categorical" or "ignored".
    weight : the user's weight for the column.
    format : of a numeric or date column.
    scaler : of a numeric, date or ordinal feature.
    levels : of a categorical or ordinal feature.
    bound : an upper bound on the size of its encoded training numbers.
    missing, clipped : how many of its training cells were.
    parts : the features that stand for this input column, if it is not one itself.
    derivation : how such a part follows from the input.
    """

    name: Hashable
    kind: str
    reason: str
    weight: float = 1.0
    format: Format | None = None
    scaler: Scaler | None = None
    levels: Levels | None = None
    bound: float = 0.0
    missing: int = 0
    clipped: int = 0
    parts: tuple["Column", ...] | None = None
    derivation: Derivation | None = None

    @property
    def features(self) -> tuple["Column", ...]:
        return () if self.kind == "ignored" else (self,) if self.parts is None else self.parts

    @property
    def is_sound(self) -> bool:
        """Whether a feature can only give codes that the kernels have a table for, and finite numbers."""
        scaler, levels = self.scaler, self.levels
        if self.kind not in ("numeric", "date", "ordinal", "categorical"):
            return False
        if (scaler is None, levels is None) != (self.kind == "categorical", self.kind in ("numeric", "date")):
            return False
        if levels is not None and not (
            len(levels)
            and all(type(level) is int and 0 <= level < len(levels) for _, level in levels.aliases)
        ):
            return False
        sound_scaler = scaler is None or (
            all(map(math.isfinite, (*astuple(scaler)[:-1], *scaler.deciles))) and scaler.spread > 0
        )
        return sound_scaler and isinstance(self.format if levels is None else levels.format, Format)

    def noted(self, reason: str, missing: int, clipped: int) -> "Column":
        """As `dataclasses.replace`, which is too slow to call for each column of a wide table."""
        twin = object.__new__(Column)
        vars(twin).update(vars(self), reason=reason, missing=missing, clipped=clipped)
        return twin

    def cells(self, table: Table, positions: Positions | None = None) -> Cells:
        """This feature's cells in a table that has the training names, or has its columns at `positions`."""
        positions = table.positions if positions is None else positions
        if (derivation := self.derivation) is None:
            return table[positions[self.name]]
        if derivation not in table.derived:
            table.derived[derivation] = derivation.cells(
                *(table[positions[name]] for name in derivation.sources)
            )
        return table.derived[derivation]

    def source(
        self, table: Table, positions: Positions | None = None, conventions: Conventions | None = None
    ) -> int | Numbers:
        """The position at which a matrix holds this feature's numbers as they are, or else the numbers."""
        if table.matrix is not None and self.derivation is None and self.format and self.format.is_plain:
            return (table.positions if positions is None else positions)[self.name]
        return self.numbers(self.cells(table, positions), conventions)

    def numbers(self, cells: Cells, conventions: Conventions | None = None) -> Numbers:
        """The cells in the column's own units: numbers, days since 1970, or ranks from 0."""
        if self.format is not None:
            return self.format.numbers(cells, self.name, conventions)
        assert self.levels is not None
        labels = cells.labels
        ranks = self.levels.find(labels.values)
        unseen = int(labels.counts()[ranks == UNSEEN].sum()) if UNSEEN in ranks else 0
        table = labels.xp.asarray(np.where(ranks < 0, np.nan, ranks).astype(np.float32))
        return Numbers(table[labels.codes], unreadable=unseen, xp=labels.xp)

    def decode(self, encoded: NDArray[Any]) -> Any:
        """Encoded numbers, or levels counted from 0, in the user's units and labels."""
        if self.scaler is None:
            assert self.levels is not None
            return self.levels.decode(encoded.tolist())
        values = self.scaler.decode(encoded)
        if self.levels is not None:
            ranks = np.rint(values).clip(0, len(self.levels) - 1)
            return self.levels.decode(np.nan_to_num(ranks, nan=-1).astype(np.int64).tolist())
        if isinstance(self.derivation, TimeOfDay):
            return list(map(as_time_of_day, values))
        assert self.format is not None
        if self.format.form != "date":
            return values
        if (
            self.scaler.spread * (self.scaler.most - self.scaler.least) > 0.05
        ):  # then less than a second is rounding
            values = np.rint(values * 86_400) / 86_400
        return as_times(values, "date", self.format.zone)
