"""One input column, as a fitted model knows it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.cells import Cells, Numbers, as_times
from gpuclust.table.levels import UNSEEN, Levels
from gpuclust.table.reading import Habits, Reading
from gpuclust.table.ruler import Ruler

WEIGHTLESS_REACH = 2.0**10  # times the training range; any further would cost the totals precision


@dataclass(frozen=True)
class Column:
    """A column's kind, the reason for it, and how its cells are encoded.

    Attributes
    ----------
    kind : "numeric", "date", "ordinal", "categorical" or "ignored".
    weight : the user's weight for the column.
    reading : of a numeric or date column.
    ruler : of a numeric, date or ordinal column.
    levels : of a categorical or ordinal column.
    bound : an upper bound on the size of its encoded training numbers.
    missing, clipped : how many of its training cells were.
    """

    name: Hashable
    kind: str
    reason: str
    weight: float = 1.0
    reading: Reading | None = None
    ruler: Ruler | None = None
    levels: Levels | None = None
    bound: float = 0.0
    missing: int = 0
    clipped: int = 0

    def with_ruler(self, ruler: Ruler, weightless: bool) -> "Column":
        """With this ruler, and the bound that goes with it.

        `weightless` rows were not surveyed and may hold anything, so they get limits to stay within.
        """
        least, most = ruler.least, ruler.most
        if weightless:
            most = WEIGHTLESS_REACH * max(-least, most, 1.0)
            least, ruler = -most, replace(ruler, low=max(ruler.low, -most), high=min(ruler.high, most))
        reach = max(abs(ruler.clip(least)), abs(ruler.clip(most)))
        return replace(self, ruler=ruler, bound=reach * (1 + 2.0**-20))  # float32 may round up

    def numbers(self, cells: Cells, habits: Habits | None = None) -> Numbers:
        """The cells in the column's own units: numbers, days since 1970, or ranks from 0."""
        if self.reading is not None:
            return self.reading.numbers(cells, self.name, habits)
        assert self.levels is not None
        labels = cells.labels
        ranks = self.levels.find(labels.values)
        unseen = int(labels.counts()[ranks == UNSEEN].sum()) if UNSEEN in ranks else 0
        table = labels.xp.asarray(np.where(ranks < 0, np.nan, ranks).astype(np.float32))
        return Numbers(table[labels.codes], unreadable=unseen, xp=labels.xp)

    def decode(self, encoded: NDArray[Any]) -> Any:
        """Encoded numbers, or levels counted from 0, in the user's units and labels."""
        if self.ruler is None:
            assert self.levels is not None
            return self.levels.decode(encoded.tolist())
        values = self.ruler.decode(encoded)
        if self.levels is not None:
            ranks = np.rint(values).clip(0, len(self.levels) - 1)
            return self.levels.decode(np.nan_to_num(ranks, nan=-1).astype(np.int64).tolist())
        assert self.reading is not None
        if self.reading.form != "date":
            return values
        if self.ruler.spread * self.ruler.sd > 0.01:  # below a second, a mean date is only rounding
            values = np.rint(values * 86_400) / 86_400
        return as_times(values, "date", self.reading.zone)
