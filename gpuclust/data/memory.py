"""A table in memory is one batch. It is parsed once, and its rows stay on the device that they are on."""

__lazy_modules__ = ["gpuclust.backends.cupy.streaming", "gpuclust.backends.cupy.uploading"]

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.cupy.foreign import adopt, on_host
from gpuclust.backends.cupy.streaming import fits
from gpuclust.backends.cupy.uploading import Arrival
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import place_rows
from gpuclust.data.batches import Batch, Batches, Positions, RowTask
from gpuclust.data.partitions import Placement
from gpuclust.table.encoding import Notes
from gpuclust.table.frames import array_module
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema

HOST_CELLS = 2**14  # so few cells of a GPU's array are fetched and encoded sooner than kernels are launched


class OneBatch(Batches):
    """A DataFrame or array on the host or on a GPU. Results for its rows are arrays of its kind."""

    def __init__(self, X: Any, sample_weight: Any = None, separator: str | None = None) -> None:
        X, sample_weight = adopt(X), adopt(sample_weight)
        self.X, self.sample_weight, self.separator, self.xp = X, sample_weight, separator, array_module(X)
        super().__init__([X], len(self.batch.table.names), separator=separator)

    @cached_property
    def batch(self) -> Batch:
        small = self.xp is not np and self.X.size <= HOST_CELLS
        return Batch.of(on_host(self.X) if small else self.X, self.sample_weight, self.separator)

    def weighted(self, weigh: Any) -> "OneBatch":
        return OneBatch(self.X, weigh, self.separator)

    def run[Result](
        self, stage: str, step: Callable[..., Result], arguments: Mapping[int, tuple[Any, ...]]
    ) -> Iterable[Result]:
        return [step([self.batch], *own) for own in arguments.values()]

    def hold(self, schema: Schema, placement: Placement) -> tuple[Partitions, Notes]:
        (_, table, weights), backend = self.batch, placement.select(on_device=self.xp is not np)
        del self.batch  # its parsed cells would take memory throughout the fit
        arrival = None
        if backend.xp is not np and table.xp is np:
            weighted = weights is not None or schema.skips_blanks
            if fits(backend.xp, placement.layout, table.n_rows, weighted, placement.result_bytes):
                arrival = Arrival(backend.xp, placement.layout, table.n_rows)
        ready = arrival.send if arrival else None
        rows, notes = schema.encode(table, weights, training=placement.fitting, ready=ready)
        if arrival:
            return Partitions.of(backend, placement.layout, arrival.rows(rows)), notes
        rows = Backend(table.xp).download(rows) if backend.xp is np else rows
        return place_rows(backend, placement.layout, rows, placement.result_bytes), notes

    def hold_again(self, table: Partitions, schema: Schema, placement: Placement) -> Partitions:
        table.layout = placement.layout
        return table

    def for_each_row(self, table: Partitions, task: RowTask, *host_arguments: Any) -> Any:
        results = table.map(_deliver, self.xp, task, *table.backend.upload(host_arguments))
        return results[0] if len(results) == 1 else self.xp.concatenate(results)

    def preview_batch(self) -> Batch:
        return self.batch

    def _sample(self, positions: Positions) -> tuple[Any, Array | None]:
        (_, table, weights), (size,) = self.batch, self.sizes
        if len(positions) < size.rows:
            rows = table.xp.asarray(positions)
            rows = table.xp.flatnonzero(weights)[rows] if size.weighted < size.rows else rows
            table = table.take(rows)
            weights = None if weights is None else weights[rows]
        return table, on_host(weights)


class FittedRows(NamedTuple):
    schema: Schema
    layout: Layout
    rows: Rows
    notes: Notes


def fit_rows(X: Any, options: ColumnOptions, sample_weight: Any = None) -> FittedRows:
    """Type, scale and encode a table in memory, for work on its rows that needs no backend."""
    source = OneBatch(X, sample_weight)
    schema, layout = source.fit_schema(options)
    rows, notes = schema.encode(source.batch.table, source.batch.weights, training=True)
    return FittedRows(schema.noting(notes), layout, rows, notes)


def _deliver(part: Partition, xp: Any, task: RowTask, *arguments: Any) -> Array:
    result = task(part, *arguments)
    return part.backend.download(result) if xp is np else xp.asarray(result)
