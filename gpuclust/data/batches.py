"""A raw table as batches of rows, and the steps that turn it into a schema and partitions.

The table is gone through four times: to count, to sample, to survey and to encode. Each step is a
function of one reader's batches, and the results are put together in row order, so they do not depend
on how the rows were split.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust import progress
from gpuclust.backends.arrays import Array, Costs, Layout
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import ONE_PASS, Work, select_backend
from gpuclust.backends.tiling import tiles
from gpuclust.core import scoring, tasks
from gpuclust.data.partitions import PartitionStore, Placement, PortablePartition, PortablePartitions
from gpuclust.errors import Argument, InputError
from gpuclust.files.batches import join_frames
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.table.encoding import Notes
from gpuclust.table.fitting import Plan, plan_columns, sample_rows
from gpuclust.table.frames import Table, as_table, check_weights
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema
from gpuclust.table.survey import Questions, Survey, survey_table

type Reader = Iterable[pd.DataFrame]  # consecutive batches, which can be gone through again and again
type Weigh = Callable[[pd.DataFrame], tuple[pd.DataFrame, Any]]  # a batch to its columns and its weights
type Admit = Callable[[int, int], None]  # given the rows and numeric columns, refuses a table past a limit
type RowTask = Callable[..., Array]  # a task of core with one result for each row
type Positions = NDArray[np.int64]

PREVIEW_ROWS = 20_000
PREVIEW_CELLS = 4_000_000


class Batch(NamedTuple):
    """Raw rows as they were given, the same as typed cells, and their checked weights."""

    given: Any
    table: Table
    weights: Array | None

    @classmethod
    def of(cls, given: Any, weights: Any, separator: str | None) -> Self:
        table = as_table(given, separator)
        return cls(given, table, check_weights(weights, table))


class Size(NamedTuple):
    """A reader's rows, and how many of them have weight."""

    rows: int
    weighted: int


class Encoding(NamedTuple):
    """How a model wants new rows. They may lie outside `layout`'s bounds, so tally nothing."""

    schema: Schema
    layout: Layout
    backend: str
    work: Work = ONE_PASS

    def placement(self, n_rows: int, result_bytes: int = 0) -> Placement:
        return Placement(self.backend, self.layout, n_rows, result_bytes=result_bytes, work=self.work)


class Encoded(NamedTuple):
    schema: Schema
    table: Partitions
    notes: Notes


class Batches:
    """A table whose batches this process reads in turn. Subclasses have them elsewhere.

    Parameters
    ----------
    readers : in row order. Each is one unit of work.
    lengths : each reader's number of rows, if that is known without reading.
    separator : that of the text files which the rows come from. It hints at their decimal mark.
    """

    def __init__(
        self,
        readers: Sequence[Any],
        n_columns: int,
        lengths: Sequence[int] | None = None,
        separator: str | None = None,
    ) -> None:
        self.readers, self.n_columns, self.separator = readers, n_columns, separator
        self.weigh: Weigh | None = None
        self._sizes = None if lengths is None else [Size(length, length) for length in lengths]
        self._preview: Batch | None = None

    def weighted(self, weigh: Weigh) -> Self:
        """The same rows, with the weights that `weigh` finds in each batch."""
        twin = copy.copy(self)
        twin.weigh, twin._sizes, twin._preview = weigh, None, None
        return twin

    @property
    def sizes(self) -> list[Size]:
        if self._sizes is None:
            everyone = dict.fromkeys(range(len(self.readers)), ())
            self._sizes = list(self.run("Counting the rows", _count, everyone))
        return self._sizes

    @property
    def n_rows(self) -> int:
        return sum(size.rows for size in self.sizes)

    @property
    def spans(self) -> dict[int, range]:
        """The rows of each reader that has any, by its number."""
        return _spans([size.rows for size in self.sizes])

    def fit(
        self,
        options: ColumnOptions,
        backend: str,
        admit: Admit = lambda *size: None,
        work: Callable[[int], Work] = lambda n_rows: ONE_PASS,
    ) -> Encoded:
        """Work out the columns from these rows, and encode them.

        `admit` is asked before the long steps, and `work` says what a fit of so many rows will take.
        """
        self.check_backend(backend)
        schema, layout = self.fit_schema(options, admit)
        placement = Placement(backend, layout, self.n_rows, fitting=True, work=work(self.n_rows))
        table, notes = self.hold(schema, placement)
        if notes.blank_rows:
            table = self.hold_again(table, schema, _without_blanks(placement, notes))
        return Encoded(schema.noting(notes), table, notes)

    def fit_schema(self, options: ColumnOptions, admit: Admit = lambda *size: None) -> tuple[Schema, Layout]:
        plan = self._plan(options)
        if len(self.readers) > 1:
            admit(self.n_rows, plan.n_numeric)
        survey = self._survey(plan)
        schema = plan.schema(survey)
        admit(self.n_rows, len(schema.numeric))
        return schema, schema.layout(survey.total_weight)

    def inspect(self, options: ColumnOptions) -> Schema:
        """The schema that a fit would find, also of a table in which no column can be used."""
        plan = self._plan(options)
        schema = Schema(tuple(plan.columns(self._survey(plan))), plan.named)
        notes = self.run("Counting missing cells", _notes, dict.fromkeys(self.spans, (schema,)))
        return schema.noting(reduce(add, notes))

    def encode(self, encoding: Encoding) -> Encoded:
        """Encode these rows as a model's were."""
        schema, placement = encoding.schema, encoding.placement(self.n_rows)
        table, notes = self.hold(schema, placement)
        if notes.blank_rows:
            table = self.hold_again(table, schema, replace(placement, weighted=True))
        return Encoded(schema, table, notes)

    def encode_to_refit(self, encoding: Encoding) -> Encoded:
        """As `encode`, but in a layout of the rows' own, so that they can be tallied."""
        schema, placement = encoding.schema, encoding.placement(self.n_rows)
        table, notes = self.hold(schema, placement)
        bounds, weights = zip(*table.map(_extent), strict=True)
        if not sum(weights):
            raise InputError("no row has both a weight and a value in a used column")
        layout = Layout(schema.level_counts, tuple(np.max(bounds, axis=0).tolist()), sum(weights))
        placement = replace(placement, layout=layout, weighted=notes.blank_rows > 0)
        columns = [replace(column, missing=0, clipped=0) for column in schema.columns]
        noted = replace(schema, columns=tuple(columns)).noting(notes).columns
        columns = [replace(new, reason=old.reason) for new, old in zip(noted, columns, strict=True)]
        return Encoded(
            replace(schema, columns=tuple(columns)), self.hold_again(table, schema, placement), notes
        )

    def for_each_row(self, table: Partitions, task: RowTask, *host_arguments: Any) -> Any:
        """A task's results for all rows. Labels come in the narrowest type, mostly one byte."""
        return np.concatenate(table.map(_narrowly, task, *host_arguments))

    def for_new_rows(self, encoding: Encoding, task: RowTask, *host_arguments: Any) -> tuple[Any, Notes]:
        """`for_each_row`, of rows that are encoded as a model's were. A lazy result comes without notes."""
        placement = encoding.placement(self.n_rows, result_bytes(task, *host_arguments))
        table, notes = self.hold(encoding.schema, placement)
        return self.for_each_row(table, task, *host_arguments), notes

    def preview(self) -> Any:
        """The table if it is in memory, else a bounded sample of its rows."""
        return self.preview_batch().given

    def preview_batch(self) -> Batch:
        """The same, with its cells and weights."""
        if self._preview is None:
            self._preview = Batch.of(*self._rows_at(self._preview_positions()), self.separator)
        return self._preview

    def run[Result](
        self, stage: str, step: Callable[..., Result], arguments: Mapping[int, tuple[Any, ...]]
    ) -> Iterable[Result]:
        """``step(batches, *arguments[number])`` for the readers with these numbers, in order."""
        for done, (number, own) in enumerate(arguments.items()):
            progress.report(stage, done, len(arguments))
            yield apply_step(self.readers[number], step, self.weigh, self.separator, *own)

    def hold(self, schema: Schema, placement: Placement) -> tuple[Partitions, Notes]:
        """Encode the batches, and keep their rows."""
        store = PartitionStore()
        notes = self.run("Encoding the rows", encode_batches, self._to_encode(schema, placement, store.add))
        return PortablePartitions(placement, store), reduce(add, notes)

    def hold_again(self, table: Partitions, schema: Schema, placement: Placement) -> Partitions:
        """The same rows in a layout that only encoding them all could tell."""
        return self.hold(schema, placement)[0]

    def check_backend(self, backend: str) -> None:
        """Refuse a backend that cannot run, before the long reading."""
        select_backend(backend, cells=0)

    def _to_encode(self, *arguments: Any) -> dict[int, tuple[Any, ...]]:
        if not self.n_rows:
            raise InputError("the table has no rows")
        return {number: (span, *arguments) for number, span in self.spans.items()}

    def _plan(self, options: ColumnOptions) -> Plan:
        n_weighted = sum(size.weighted for size in self.sizes)
        if self.n_rows and not n_weighted:
            raise InputError(
                Argument("sample_weight"), " is zero for every row; at least one weight must be non-zero"
            )
        sample, weights = self._sample(sample_rows(n_weighted, options))
        return plan_columns(sample, n_weighted, options, weights)

    def _sample(self, positions: Positions) -> tuple[Any, Array | None]:
        """The rows that type the columns. The preview comes along, and saves reading everything for it."""
        preview = self._preview_positions()
        both = np.union1d(positions, preview)
        rows, weights = self._rows_at(both)
        shown, typed = (
            (rows.iloc[at], None if weights is None else weights[at])
            for at in map(both.searchsorted, (preview, positions))
        )
        self._preview = Batch.of(*shown, self.separator)
        return typed

    def _preview_positions(self) -> Positions:
        count = min(PREVIEW_ROWS, PREVIEW_CELLS // max(self.n_columns, 1))
        return sample_positions(sum(size.weighted for size in self.sizes), count, derive_seed(0, "preview"))

    def _rows_at(self, positions: Positions) -> tuple[pd.DataFrame, Array | None]:
        """Sorted `positions` count only the rows that have weight, and the index counts all."""
        spans, arguments = self.spans, {}
        for number, span in _spans([size.weighted for size in self.sizes]).items():
            if len(own := _within(positions, span.start, span.stop)):
                arguments[number] = (own, spans[number].start)
        if not arguments:
            raise InputError("the table has no rows")
        taken = [batch for batches in self.run("Sampling the rows", _take, arguments) for batch in batches]
        frames, weights = zip(*taken, strict=True)
        rows = join_frames(frames)
        if self.separator:  # a preview is handed on like a table from `read_table`
            rows.attrs["separator"] = self.separator
        return rows, None if weights[0] is None else np.concatenate(weights)

    def _survey(self, plan: Plan) -> Survey:
        return reduce(
            add, self.run("Reading the columns", _survey, dict.fromkeys(self.spans, (plan.questions,)))
        )


def apply_step[Result](
    reader: Reader, step: Callable[..., Result], weigh: Weigh | None, separator: str | None, *arguments: Any
) -> Result:
    def batches() -> Iterator[Batch]:
        for frame in filter(len, reader):
            frame, weights = weigh(frame) if weigh else (frame, None)
            yield Batch.of(frame, weights, separator)
            progress.pulse()

    return step(batches(), *arguments)


def encode_batches(
    batches: Iterable[Batch],
    span: range,
    schema: Schema,
    placement: Placement,
    keep: Callable[[PortablePartition], None],
) -> Notes:
    """Give `keep` a partition for each batch."""
    notes, first_row = Notes(), span.start
    for _, table, weights in batches:
        weights = 1.0 if weights is None and placement.weighted else weights
        rows, new_notes = schema.encode(table, weights, training=placement.fitting)
        keep(PortablePartition(rows, first_row, placement))
        notes, first_row = notes + new_notes, first_row + len(rows)
    if first_row != span.stop:
        raise InputError(
            f"the table changed while it was read: a part of {len(span):,} rows "
            f"now has {first_row - span.start:,}"
        )
    return notes


def result_bytes(task: RowTask, costs: Costs, *others: Any) -> int:
    """The room that a GPU must leave for each row's result, where that is more than a label."""
    return 8 * costs.k if task in (tasks.all_costs, scoring.probabilities) else 0


def _without_blanks(placement: Placement, notes: Notes) -> Placement:
    total = placement.layout.total_weight
    if (left := total - notes.blank_weight) <= 1e-12 * total:
        raise InputError("no row has a value in any used column")
    return replace(placement, layout=replace(placement.layout, total_weight=left), weighted=True)


def _extent(part: Partition) -> tuple[Array, float]:
    """The largest size of each column's numbers, and the rows' weight."""
    rows, xp = part.rows, part.backend.xp
    bounds = xp.zeros(rows.numbers.shape[1], np.float32)
    for tile in tiles(len(rows), len(bounds), xp):
        bounds = xp.maximum(bounds, xp.fmax(xp.abs(rows.numbers[tile]), 0).max(axis=0))
    return part.backend.download(bounds), float(len(rows) if rows.weights is None else rows.weights.sum())


def _count(batches: Iterable[Batch]) -> Size:
    rows = weighted = 0
    for _, table, weights in batches:
        rows += table.n_rows
        weighted += table.n_rows if weights is None else int(table.xp.count_nonzero(weights))
    return Size(rows, weighted)


def _take(batches: Iterable[Batch], positions: Positions, first_row: int) -> list[tuple[pd.DataFrame, Any]]:
    taken, passed = [], 0
    for frame, _, weights in batches:
        counted = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
        if len(rows := counted[_within(positions, passed, passed + len(counted))]):
            own_weights = None if weights is None else weights[rows]
            taken.append((frame.take(rows).set_axis(first_row + rows), own_weights))
        passed, first_row = passed + len(counted), first_row + len(frame)
    return taken


def _survey(batches: Iterable[Batch], questions: Questions) -> Survey:
    return reduce(add, (survey_table(table, questions, weights) for _, table, weights in batches))


def _notes(batches: Iterable[Batch], schema: Schema) -> Notes:
    return sum((schema.encode(batch.table, training=True).notes for batch in batches), Notes())


def _narrowly(part: Partition, task: RowTask, *arguments: Any) -> Array:
    results = task(part, *arguments)
    if results.dtype.kind != "i":
        return results
    highest = int(results.max())
    return results.astype(np.min_scalar_type(highest if results.min() >= 0 else -highest - 1 or -1))


def _spans(lengths: Sequence[int]) -> dict[int, range]:
    stops = enumerate(accumulate(lengths))
    return {number: range(stop - lengths[number], stop) for number, stop in stops if lengths[number]}


def _within(positions: Positions, start: int, stop: int) -> Positions:
    """The sorted positions from `start` up to `stop`, counted from `start`."""
    return positions[positions.searchsorted(start) : positions.searchsorted(stop)] - start
