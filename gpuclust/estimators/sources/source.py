"""What an estimator asks of a table, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from gpuclust.backends.arrays import Array, Costs, Layout
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.table.notes import Notes
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema

Admit = Callable[[int, int], None]  # given the rows and numeric columns, refuses a table past a limit


class Encoded(NamedTuple):
    schema: Schema
    table: Partitions
    notes: Notes


class Source(ABC):
    """A user's table with its row weights."""

    @abstractmethod
    def encode_for_fit(self, options: ColumnOptions, backend: str, admit: Admit | None = None) -> Encoded:
        """Work out the columns from these rows, and encode them. If that is slow, ask `admit` first."""

    @abstractmethod
    def encode(self, schema: Schema, layout: Layout, backend: str, result_bytes: int = 0) -> Encoded:
        """Encode these rows as a model's were. They may lie outside `layout`'s bounds, so tally nothing."""

    @abstractmethod
    def for_each_row(self, table: Partitions, task: Callable[..., Array], *host_arguments: Any) -> Any:
        """A task's results for all rows, in the kind of array that the user gave."""

    def for_new_rows(
        self, schema: Schema, layout: Layout, backend: str, task: Callable[..., Array], *host_arguments: Any
    ) -> tuple[Any, Notes]:
        """`encode`, then `for_each_row`. A lazy result comes without notes."""
        _, table, notes = self.encode(schema, layout, backend, result_bytes(task, *host_arguments))
        return self.for_each_row(table, task, *host_arguments), notes

    @abstractmethod
    def inspect(self, options: ColumnOptions) -> Schema:
        """The schema that a fit would find, also of a table in which no column can be used."""

    @abstractmethod
    def in_memory(self) -> Any:
        """The table if it is in memory, else a bounded sample of its rows."""


def result_bytes(task: Callable[..., Array], costs: Costs, *others: Any) -> int:
    """The room that a GPU must leave for each row's result, where that is more than a label."""
    return 8 * costs.k if task is tasks.all_costs else 0
