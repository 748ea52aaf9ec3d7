"""Features that are worked out from input columns, as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass

from gpuclust.table.values import Cells


@dataclass(frozen=True)
class Derivation(ABC):
    """How a feature follows from the input columns named in `sources`."""

    sources: tuple[Hashable, ...]

    @abstractmethod
    def cells(self, *sources: Cells) -> Cells:
        """The feature's cells, given those of its sources."""
