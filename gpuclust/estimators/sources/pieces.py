"""A table in pieces, of which only a batch at a time is in memory.

It is read four times: to count, to sample, to survey and to encode. Each step is a function of one piece,
and the results are put together in row order, so they equal those of the whole table in memory.
"""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust import progress
from gpuclust.backends.arrays import Array, Layout
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import select_backend
from gpuclust.backends.shards import Placement, Shard, Shards
from gpuclust.backends.spilling import ShardStore
from gpuclust.errors import InputError
from gpuclust.estimators.sources.source import Admit, Encoded, Source
from gpuclust.files.joining import join_frames
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.fitting import Plan, plan_columns, sample_rows
from gpuclust.table.frames import as_table, check_weights
from gpuclust.table.notes import Notes
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema
from gpuclust.table.survey import Question, Survey, survey_table

Result = TypeVar("Result")
Weights: TypeAlias = NDArray[np.float64] | None
Piece: TypeAlias = Iterable[pd.DataFrame]  # consecutive batches, which can be gone through again and again
Weigh: TypeAlias = Callable[[pd.DataFrame], tuple[pd.DataFrame, Any]]  # a batch to its columns and weights
Batches: TypeAlias = Iterable[tuple[pd.DataFrame, Weights]]

PREVIEW_ROWS = 20_000
PREVIEW_CELLS = 4_000_000


class Size(NamedTuple):
    """A piece's rows, and how many of them have weight."""

    rows: int
    weighted: int


class Span(NamedTuple):
    """Where a piece's rows are in the table."""

    start: int
    stop: int


class InPieces(Source):
    """Pieces that this process reads in turn. Subclasses work on them elsewhere.

    Parameters
    ----------
    lengths : each piece's number of rows, if that is known without reading it.
    """

    def __init__(self, pieces: Sequence[Any], n_columns: int, lengths: Sequence[int] | None = None) -> None:
        self.pieces, self.n_columns = pieces, n_columns
        self.weigh: Weigh | None = None
        self._sizes = None if lengths is None else [Size(length, length) for length in lengths]
        self._preview: pd.DataFrame | None = None

    def weighted(self, weigh: Weigh) -> Self:
        """The same rows, with the weights that `weigh` finds in each batch."""
        twin = copy.copy(self)
        twin.weigh, twin._sizes, twin._preview = weigh, None, None
        return twin

    @property
    def sizes(self) -> list[Size]:
        if self._sizes is None:
            self._sizes = list(
                self.run("Counting the rows", _count, dict.fromkeys(range(len(self.pieces)), ()))
            )
        return self._sizes

    @property
    def n_rows(self) -> int:
        return sum(size.rows for size in self.sizes)

    def run(
        self, stage: str, step: Callable[..., Result], arguments: Mapping[int, tuple[Any, ...]]
    ) -> Iterable[Result]:
        """``step(batches, *arguments[number])`` for the pieces with these numbers, in order."""
        for done, (number, own) in enumerate(arguments.items()):
            progress.report(stage, done, len(arguments))
            yield apply_step(self.pieces[number], step, self.weigh, *own)

    def hold(self, schema: Schema, placement: Placement) -> tuple[Partitions, Notes]:
        """Encode the pieces, and keep their rows."""
        store = ShardStore()
        arguments = {number: (span, schema, placement, store.add) for number, span in self.spans.items()}
        return Shards(placement, store), sum(self.run("Encoding the rows", encode_piece, arguments), Notes())

    def check_backend(self, backend: str) -> None:
        """Refuse a backend that cannot run, before the long reading."""
        select_backend(backend, cells=0)

    def encode_for_fit(self, options: ColumnOptions, backend: str, admit: Admit | None = None) -> Encoded:
        admit = admit or (lambda n_rows, n_numeric: None)
        self.check_backend(backend)
        plan = self._plan(options)
        admit(self.n_rows, sum(guess.sample is not None for guess in plan.guesses))
        survey = self._survey(plan)
        schema = plan.schema(survey)
        admit(self.n_rows, len(schema.numeric))
        placement = Placement(backend, schema.layout(survey.total_weight), self.n_rows, fitting=True)
        table, notes = self.hold(schema, placement)
        return Encoded(schema.noting(notes), table, notes)

    def encode(self, schema: Schema, layout: Layout, backend: str, result_bytes: int = 0) -> Encoded:
        if not self.n_rows:
            raise InputError("the table has no rows")
        placement = Placement(backend, layout, self.n_rows, result_bytes=result_bytes)
        return Encoded(schema, *self.hold(schema, placement))

    def for_each_row(self, table: Partitions, task: Callable[..., Array], *host_arguments: Any) -> Any:
        """Labels come in the narrowest type that holds them, mostly one byte."""
        return np.concatenate(table.map(_narrowly, task, *host_arguments))

    def inspect(self, options: ColumnOptions) -> Schema:
        plan = self._plan(options)
        schema = Schema(tuple(plan.columns(self._survey(plan))), plan.named)
        notes = self.run("Counting missing cells", _notes, dict.fromkeys(self.spans, (schema,)))
        return schema.noting(sum(notes, Notes()))

    def in_memory(self) -> pd.DataFrame:
        if self._preview is None:
            self._preview = self._rows_at(self._preview_positions())[0]
        return self._preview

    @property
    def spans(self) -> dict[int, Span]:
        """Of the pieces that have rows, by their numbers."""
        return _spans([size.rows for size in self.sizes])

    def _plan(self, options: ColumnOptions) -> Plan:
        n_weighted = sum(size.weighted for size in self.sizes)
        if self.n_rows and not n_weighted:
            raise InputError("sample_weight is zero for every row; at least one weight must be non-zero")
        typing, preview = sample_rows(n_weighted, options), self._preview_positions()
        both = np.union1d(typing, preview)  # the preview comes along, and saves reading everything for it
        rows, weights = self._rows_at(both)
        self._preview, at = rows.iloc[both.searchsorted(preview)], both.searchsorted(typing)
        return plan_columns(rows.iloc[at], n_weighted, options, None if weights is None else weights[at])

    def _preview_positions(self) -> NDArray[np.int64]:
        count = min(PREVIEW_ROWS, PREVIEW_CELLS // max(self.n_columns, 1))
        return sample_positions(sum(size.weighted for size in self.sizes), count, derive_seed(0, "preview"))

    def _rows_at(self, positions: NDArray[np.int64]) -> tuple[pd.DataFrame, Weights]:
        """Sorted `positions` count only the rows that have weight, and the index counts all."""
        spans, arguments = self.spans, {}
        for number, span in _spans([size.weighted for size in self.sizes]).items():
            if len(own := _within(positions, *span)):
                arguments[number] = (own, spans[number].start)
        if not arguments:
            raise InputError("the table has no rows")
        taken = [batch for batches in self.run("Sampling the rows", _take, arguments) for batch in batches]
        frames, weights = zip(*taken, strict=True)
        return join_frames(frames), None if weights[0] is None else np.concatenate(weights)

    def _survey(self, plan: Plan) -> Survey:
        names = [guess.name for guess in plan.guesses]
        surveys = self.run("Reading the columns", _survey, dict.fromkeys(self.spans, (plan.questions, names)))
        return _joined(surveys, names)


def apply_step(piece: Piece, step: Callable[..., Result], weigh: Weigh | None, *arguments: Any) -> Result:
    return step(_batches(piece, weigh), *arguments)


def encode_piece(
    batches: Batches, span: Span, schema: Schema, placement: Placement, keep: Callable[[Shard], None]
) -> Notes:
    """Give `keep` a shard for each batch."""
    notes, first_row = Notes(), span.start
    for frame, weights in batches:
        rows, new_notes = schema.encode(frame, weights, training=placement.fitting)
        keep(Shard(rows, first_row, placement))
        notes, first_row = notes + new_notes, first_row + len(rows)
    if first_row != span.stop:
        raise InputError(
            f"the table changed while it was read: a part of {span.stop - span.start:,} rows "
            f"now has {first_row - span.start:,}"
        )
    return notes


def _batches(piece: Piece, weigh: Weigh | None) -> Iterator[tuple[pd.DataFrame, Weights]]:
    for frame in filter(len, piece):
        frame, weights = weigh(frame) if weigh else (frame, None)
        yield frame, None if weights is None else check_weights(weights, as_table(frame))
        progress.pulse()


def _count(batches: Batches) -> Size:
    rows = weighted = 0
    for frame, weights in batches:
        rows += len(frame)
        weighted += len(frame) if weights is None else int(np.count_nonzero(weights))
    return Size(rows, weighted)


def _take(
    batches: Batches, positions: NDArray[np.int64], first_row: int
) -> list[tuple[pd.DataFrame, Weights]]:
    taken, passed = [], 0
    for frame, weights in batches:
        counted = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
        if len(rows := counted[_within(positions, passed, passed + len(counted))]):
            taken.append(
                (frame.take(rows).set_axis(first_row + rows), None if weights is None else weights[rows])
            )
        passed, first_row = passed + len(counted), first_row + len(frame)
    return taken


def _survey(batches: Batches, questions: Sequence[Question], names: Sequence[Hashable]) -> Survey:
    return _joined((survey_table(as_table(frame), questions, weights) for frame, weights in batches), names)


def _notes(batches: Batches, schema: Schema) -> Notes:
    return sum((schema.encode(frame, training=True).notes for frame, _ in batches), Notes())


def _joined(surveys: Iterable[Survey], names: Sequence[Hashable]) -> Survey:
    """Their sum, which stops as soon as a column has too many values to keep."""

    def join(earlier: Survey, later: Survey) -> Survey:
        both = earlier + later
        for name, answer in zip(names, both.answers, strict=True):
            if len(answer.tally or ()) > MAX_LEVELS:
                raise InputError(
                    f"column {name!r} has more different values than the limit of {MAX_LEVELS:,}"
                )
        return both

    return reduce(join, surveys)


def _narrowly(part: Partition, task: Callable[..., Array], *arguments: Any) -> Array:
    results = task(part, *arguments)
    return results.astype(np.min_scalar_type(int(results.max()))) if results.dtype.kind == "i" else results


def _spans(lengths: Sequence[int]) -> dict[int, Span]:
    stops = enumerate(accumulate(lengths))
    return {number: Span(stop - lengths[number], stop) for number, stop in stops if lengths[number]}


def _within(positions: NDArray[np.int64], start: int, stop: int) -> NDArray[np.int64]:
    """The sorted positions in a stretch, counted from its start."""
    return positions[positions.searchsorted(start) : positions.searchsorted(stop)] - start
