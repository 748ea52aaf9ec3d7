"""A table as partitions of rows. Core maps a task over them and adds up the results."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Groups, Layout, Rows, Totals
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.shapes import AnyCosts


class Partition:
    """Consecutive rows of a table, held by the backend that works on them."""

    def __init__(self, backend: Backend, rows: Rows, first_row: int = 0) -> None:
        self.backend = backend
        self.first_row = first_row
        self.memo = Memo()
        self._rows = backend.hold(rows)

    @property
    def weighted(self) -> bool:
        return self._rows.weights is not None

    @property
    def rows(self) -> Rows:
        """Tasks read this once: a partition that lives elsewhere fetches its rows each time."""
        return self._rows


class Partitions:
    """A whole encoded table. Subclasses keep their partitions elsewhere and override its methods.

    Attributes
    ----------
    backend : does the k-sized work and holds the samples. Arguments may be its arrays.
    """

    def __init__(self, backend: Backend, layout: Layout, n_rows: int, parts: Sequence[Partition]) -> None:
        self.backend = backend
        self.layout = layout
        self.n_rows = n_rows
        self.parts = parts

    @classmethod
    def of(cls, backend: Backend, layout: Layout, rows: Rows) -> "Partitions":
        """A table of one partition."""
        return cls(backend, layout, len(rows), [Partition(backend, rows)])

    @property
    def backend_name(self) -> str:
        """What works on the rows."""
        return self.backend.name

    def map[Result](self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        """``task(partition, *arguments)`` for each partition that has rows, in row order.

        A task is a module-level function whose result depends on nothing but the rows and its
        arguments, so it can be sent to another process, and run again if that process dies.
        Results that come from elsewhere are on the host.
        """
        return [task(part, *arguments) for part in self.parts]

    def add_up(self, task: Callable[..., Array], *arguments: Any) -> Array:
        """The sum of a task's results, on the host."""
        return reduce(add, self.backend.download(self.map(task, *arguments)))

    def assign(self, costs: AnyCosts) -> Totals:
        """One pass over all rows."""
        passes = (part.backend.assign(part.rows, costs, self.layout, part.memo) for part in self.parts)
        return reduce(add_totals, passes)

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        """`Backend.kernel_sums`, on whatever processors the table has."""
        return self.backend.kernel_sums(left, right, wanted)


def add_totals(first: Totals, second: Totals) -> Totals:
    return Totals(first.tally + second.tally, first.shared_cost + second.shared_cost)
