"""Where the user's rows are: how they become partitions, and how results for each row get back."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import place_rows, select_backend, select_for_prediction
from gpuclust.table.fitting import fit_schema
from gpuclust.table.frames import array_module
from gpuclust.table.notes import Notes
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema


class Encoded(NamedTuple):
    schema: Schema
    table: Partitions
    notes: Notes


class Source(Protocol):
    """A user's table with its row weights."""

    def encode_for_fit(self, options: ColumnOptions, backend: str) -> Encoded:
        """Work out the columns from these rows, and encode them."""

    def encode(self, schema: Schema, layout: Layout, backend: str) -> Encoded:
        """Encode these rows as a model's were. They may lie outside `layout`'s bounds, so tally nothing."""

    def for_each_row(self, table: Partitions, task: Callable[..., Array], *host_arguments: Any) -> Any:
        """A task's results for all rows, in the kind of array that the user gave."""


def open_source(X: Any, sample_weight: Any = None) -> Source:
    return InMemory(X, sample_weight)


class InMemory:
    """A DataFrame or array on the host or on a GPU."""

    def __init__(self, X: Any, sample_weight: Any) -> None:
        self.X, self.sample_weight, self.xp = X, sample_weight, array_module(X)

    def encode_for_fit(self, options: ColumnOptions, backend: str) -> Encoded:
        fitted = fit_schema(self.X, options, self.sample_weight)
        table = self._place(select_backend, backend, fitted.layout, fitted.rows)
        return Encoded(fitted.schema, table, fitted.notes)

    def encode(self, schema: Schema, layout: Layout, backend: str) -> Encoded:
        encoded = schema.encode(self.X, self.sample_weight)
        return Encoded(
            schema, self._place(select_for_prediction, backend, layout, encoded.rows), encoded.notes
        )

    def for_each_row(self, table: Partitions, task: Callable[..., Array], *host_arguments: Any) -> Any:
        results = table.map(_deliver, self.xp, task, *table.backend.upload(host_arguments))
        return results[0] if len(results) == 1 else self.xp.concatenate(results)

    def _place(self, select: Callable[..., Backend], name: str, layout: Layout, rows: Rows) -> Partitions:
        cells = len(rows) * (layout.n_numeric + layout.n_categorical)
        backend = select(name, cells, on_device=self.xp is not np)
        return place_rows(backend, layout, Backend(self.xp).download(rows) if backend.xp is np else rows)


def _deliver(part: Partition, xp: Any, task: Callable[..., Array], *arguments: Any) -> Array:
    result = task(part, *arguments)
    return part.backend.download(result) if xp is np else xp.asarray(result)
