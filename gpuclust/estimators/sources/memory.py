"""A table that is in memory as a whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import place_rows, select_backend, select_for_prediction
from gpuclust.estimators.sources.source import Admit, Encoded, Source
from gpuclust.table.fitting import fit_schema, inspect_columns
from gpuclust.table.frames import array_module
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema


class InMemory(Source):
    """A DataFrame or array on the host or on a GPU."""

    def __init__(self, X: Any, sample_weight: Any) -> None:
        self.X, self.sample_weight, self.xp = X, sample_weight, array_module(X)

    def encode_for_fit(self, options: ColumnOptions, backend: str, admit: Admit | None = None) -> Encoded:
        fitted = fit_schema(self.X, options, self.sample_weight)
        table = self._place(select_backend, backend, fitted.layout, fitted.rows)
        return Encoded(fitted.schema, table, fitted.notes)

    def encode(self, schema: Schema, layout: Layout, backend: str, result_bytes: int = 0) -> Encoded:
        rows, notes = schema.encode(self.X, self.sample_weight)
        return Encoded(schema, self._place(select_for_prediction, backend, layout, rows, result_bytes), notes)

    def for_each_row(self, table: Partitions, task: Callable[..., Array], *host_arguments: Any) -> Any:
        results = table.map(_deliver, self.xp, task, *table.backend.upload(host_arguments))
        return results[0] if len(results) == 1 else self.xp.concatenate(results)

    def inspect(self, options: ColumnOptions) -> Schema:
        return inspect_columns(self.X, options)

    def in_memory(self) -> Any:
        return self.X

    def _place(
        self, select: Callable[..., Backend], name: str, layout: Layout, rows: Rows, result_bytes: int = 0
    ) -> Partitions:
        cells = len(rows) * (layout.n_numeric + layout.n_categorical)
        backend = select(name, cells, on_device=self.xp is not np)
        rows = Backend(self.xp).download(rows) if backend.xp is np else rows
        return place_rows(backend, layout, rows, result_bytes)


def _deliver(part: Partition, xp: Any, task: Callable[..., Array], *arguments: Any) -> Array:
    result = task(part, *arguments)
    return part.backend.download(result) if xp is np else xp.asarray(result)
