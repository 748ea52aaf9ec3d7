"""Batches that Dask reads: on the current client's workers, or without one on this process's threads."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import dask
import numpy as np
import pandas as pd

from gpuclust import progress
from gpuclust.backends.arrays import Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import select_backend
from gpuclust.data.batches import Batch, Batches, Encoding, RowTask, apply_step, encode_batches, result_bytes
from gpuclust.data.cluster import Call, ClusterPartitions
from gpuclust.data.partitions import (
    PartitionStore,
    Placement,
    PortablePartition,
    PortablePartitions,
    held_bytes,
)
from gpuclust.errors import Argument, InputError
from gpuclust.table.encoding import Notes
from gpuclust.table.frames import as_table
from gpuclust.table.schema import Schema

_WEIGHTS = "gpuclust row weights"  # the column in which they travel with their rows


class DaskBatches(Batches):
    """A reader may be a `dask.delayed` that gives its batches. Each step is one round trip."""

    def run[Result](
        self, stage: str, step: Callable[..., Result], arguments: Mapping[int, tuple[Any, ...]]
    ) -> Iterable[Result]:
        progress.report(stage)
        return list(dask.compute(*self._tasks(step, arguments)))

    def hold(self, schema: Schema, placement: Placement) -> tuple[Partitions, Notes]:
        progress.report("Encoding the rows")
        if (client := current_client()) is None:
            store = PartitionStore()
            encoded = self._tasks(encode_batches, self._to_encode(schema, placement, store.add))
            notes = dask.compute(*encoded, scheduler="threads")
            return PortablePartitions(placement, store), sum(notes, Notes())
        encoded = self._tasks(_encode_whole, self._to_encode(schema, placement))
        futures = client.compute([*(task[0] for task in encoded), *(task[1:] for task in encoded)])
        sizes, notes = zip(*client.gather(futures[len(encoded) :]), strict=True)
        return ClusterPartitions(client, placement, futures[: len(encoded)], sizes), sum(notes, Notes())

    def check_backend(self, backend: str) -> None:
        if backend == "cupy" and (client := current_client()) is not None:
            client.submit(Call(_backend_name, backend), pure=False).result()
        else:
            super().check_backend(backend)

    def _tasks(self, step: Callable[..., Any], arguments: Mapping[int, tuple[Any, ...]]) -> list[Any]:
        return [
            _delayed(Call(apply_step, step, self.weigh, self.separator, *own), step)(self.readers[number])
            for number, own in arguments.items()
        ]


class DaskFrame(DaskBatches):
    """A Dask DataFrame. Results for its rows are lazy, and have its partitions and its index."""

    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        as_table(X._meta)  # refuses too many columns, and repeated names
        frames = X.to_delayed() if sample_weight is None else _with_weights(X, sample_weight)
        super().__init__([dask.delayed(_one_batch)(frame) for frame in frames], len(X.columns))
        self.X, self.weigh = X, None if sample_weight is None else _split_weights

    def hold(self, schema: Schema, placement: Placement) -> tuple[Partitions, Notes]:
        self._encoding = Encoding(schema, placement.layout, placement.backend)
        return super().hold(schema, placement)

    def for_each_row(self, table: Partitions, task: RowTask, *host_arguments: Any) -> Any:
        """From the frame and not from `table`, so that the workers can let go of the encoded rows."""
        return self.for_new_rows(self._encoding, task, *host_arguments)[0]

    def for_new_rows(self, encoding: Encoding, task: RowTask, *host_arguments: Any) -> tuple[Any, Notes]:
        encoding.schema.locate(as_table(self.X._meta))  # a missing column need not wait for compute()
        apply = _NamedCall(_for_frame, encoding, task, host_arguments)
        return self.X.map_partitions(apply, meta=apply(self.X._meta), enforce_metadata=False), Notes()


class _NamedCall(Call):
    """Dask would name it by a hash of the model, which is slow and changes as the model's caches fill."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.token = secrets.token_hex(16)

    def __dask_tokenize__(self) -> str:
        return self.token


def current_client() -> Any:
    """The client that `dask.compute` would use, or None."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "gather") else None


def _delayed(call: Call, step: Callable[..., Any]) -> Any:
    call.__name__ = Call(step).__name__
    return dask.delayed(call, pure=False, traverse=False)


def _backend_name(backend: str) -> str:
    return select_backend(backend, cells=0).name


def _one_batch(frame: pd.DataFrame) -> list[pd.DataFrame]:
    return [frame]


def _encode_whole(
    batches: Iterable[Batch], span: range, schema: Schema, placement: Placement
) -> tuple[PortablePartition, int, Notes]:
    parts: list[PortablePartition] = []
    notes = encode_batches(batches, span, schema, placement, parts.append)
    rows = Rows.join([part.rows for part in parts])
    return PortablePartition(rows, span.start, placement), held_bytes(rows), notes


def _for_frame(
    frame: pd.DataFrame, encoding: Encoding, task: RowTask, arguments: tuple[Any, ...]
) -> pd.Series | pd.DataFrame:
    schema, layout = encoding.schema, encoding.layout
    if len(frame):
        placement = encoding.placement(len(frame), result_bytes(task, *arguments))
        part = PortablePartition(schema.encode(frame).rows, 0, placement)
        results = np.concatenate(part.map(task, *arguments))
    else:  # only the result's form, for which the plain contract need compile nothing
        nothing = Rows(np.empty((0, layout.n_numeric), np.float32), np.empty((0, layout.n_categorical), int))
        results = task(Partition(Backend(), nothing), *arguments)
    if results.ndim == 1:
        return pd.Series(
            results, frame.index, name="cluster" if results.dtype.kind == "i" else "score", copy=False
        )
    return pd.DataFrame(results, frame.index, copy=False)


def _with_weights(X: Any, weights: Any) -> list[Any]:
    """The partitions of `X`, each with its weights as a last column."""
    import dask.dataframe as dd

    if isinstance(weights, dd.Series):
        if weights.npartitions != X.npartitions:
            raise InputError(
                Argument("sample_weight"),
                f" has {weights.npartitions:,} partitions, but the table has {X.npartitions:,}",
            )
        # One expression, because Dask might optimise two into different partitions.
        meta = _attach(X._meta, weights._meta)
        both = dd.map_partitions(
            _attach, X, weights, meta=meta, enforce_metadata=False, align_dataframes=False
        )
        return list(both.to_delayed())
    frames, weights = X.to_delayed(), np.asarray(weights)
    if weights.ndim == 0:
        return [dask.delayed(_attach)(frame, weights.item()) for frame in frames]
    stops = np.cumsum(dask.compute(*map(dask.delayed(len), frames)))
    if weights.shape != (stops[-1],):
        raise InputError(
            Argument("sample_weight"), f" has shape {weights.shape}, but the table has {stops[-1]:,} rows"
        )
    return list(map(dask.delayed(_attach), frames, np.split(weights, stops[:-1])))


def _attach(frame: pd.DataFrame, weights: Any) -> pd.DataFrame:
    if isinstance(weights, pd.Series):
        if (len(frame) or len(weights)) and not weights.index.equals(frame.index):
            raise InputError(Argument("sample_weight"), " must have the table's index in every partition")
        weights = weights.array
    return frame.assign(**{_WEIGHTS: weights})


def _split_weights(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    return frame.iloc[:, :-1], frame.iloc[:, -1]
