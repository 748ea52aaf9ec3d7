"""What encoding met that a user should hear of. Notes on partitions add up."""

import math
import operator
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

DRIFT_CELLS = 20  # fewer say nothing of a mean or a spread
DRIFT_SHIFT = 2.0  # training sds
DRIFT_SPREAD = (1 / 50, 3.0)  # ratios to the training sd
FAR_RANGES = 3.0  # a value is far when it lies this many training ranges outside that range
FAR_SHARE = 0.01


class Counts(NamedTuple):
    """One column's cells.

    Attributes
    ----------
    missing : includes the infinite and the unreadable.
    measured : the numbers that were compared with training; none in a fit.
    far : those that lie far outside the training range.
    shift, square : their sum and sum of squares, in training sds from the training mean.
    """

    missing: int = 0
    infinite: int = 0
    unreadable: int = 0
    unseen: int = 0
    clipped: int = 0
    measured: int = 0
    far: int = 0
    shift: float = 0.0
    square: float = 0.0

    def drift(self) -> str | None:
        """How the numbers differ from those of training, if they clearly do."""
        if self.far > FAR_SHARE * self.measured:
            return f"{self.far:,} of {self.measured:,} values lie far outside the training range"
        if self.measured < DRIFT_CELLS:
            return None
        mean = self.shift / self.measured
        sd = math.sqrt(max(0.0, self.square / self.measured - mean * mean))
        if abs(mean) > DRIFT_SHIFT:
            return f"its mean is {abs(mean):.1f} standard deviations {'higher' if mean > 0 else 'lower'}"
        # Equal values are a filter, not a change of units. A rare tail makes a spread jump by chance.
        if 1e-6 < sd < DRIFT_SPREAD[0] or (sd > DRIFT_SPREAD[1] and self.measured > 50 * DRIFT_CELLS):
            return f"its spread is {sd:.2g} times that of training"
        return None


@dataclass(frozen=True)
class Notes:
    """Counts for each used column, and the number of rows in which a number was clipped."""

    columns: Mapping[Hashable, Counts] = field(default_factory=dict)
    clipped_rows: int = 0

    def __add__(self, other: "Notes") -> "Notes":
        columns = dict(self.columns)
        for name, counts in other.columns.items():
            columns[name] = Counts(*map(operator.add, columns.get(name, Counts()), counts))
        return Notes(columns, self.clipped_rows + other.clipped_rows)

    @property
    def unseen(self) -> dict[Hashable, int]:
        """The number of cells with a category that training did not have, where there are any."""
        return self._counted("unseen")

    @property
    def drifted(self) -> dict[Hashable, str]:
        """How each column that has drifted differs from training."""
        return {name: how for name, counts in self.columns.items() if (how := counts.drift())}

    def warnings(self) -> list[str]:
        """One line for each kind of trouble."""
        lines = []
        for what, line in (
            ("infinite", "infinite values were treated as missing"),
            ("unreadable", "cells that could not be read as a number or date were treated as missing"),
            ("unseen", "unseen categories favour no cluster"),
        ):
            if counted := self._counted(what):
                lines.append(
                    f"{line}: {_joined([f'{count:,} in {name!r}' for name, count in counted.items()])}"
                )
        if drifted := self.drifted:
            columns = _joined([f"{name!r} ({how})" for name, how in drifted.items()])
            lines.append(f"columns have drifted since training: {columns}")
        return lines

    def _counted(self, what: str) -> dict[Hashable, int]:
        return {name: count for name, counts in self.columns.items() if (count := getattr(counts, what))}


def _joined(parts: list[str], most: int = 10) -> str:
    return ", ".join(parts[:most]) + (f" and {len(parts) - most:,} more columns" if len(parts) > most else "")
