"""One or more files as one table, with readers that can go through it anywhere, a batch at a time."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gpuclust.errors import Argument, GpuclustWarning, InputError
from gpuclust.files.batches import STRING, UNNAMED_INDEX, Batch, Origin, ReadOptions, Spelling
from gpuclust.files.formats import TABBED, Keys, extension_of
from gpuclust.files.reading import read
from gpuclust.files.source import ByteSource, read_failures
from gpuclust.table.detection import detect_format
from gpuclust.table.formats import Conventions, Format, read_numbers
from gpuclust.table.frames import as_table
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema
from gpuclust.table.values import Labels, as_times

BATCH_BYTES = 2**26
PROBE_ROWS = 1000  # that show how much memory a row takes
CELL_BYTES = 8  # at least, once it is worked on
TEXT_GROWTH = 3  # from a text file to its cells in memory
UNPACKING_GROWTH = 5

_TABLES_ONLY = (".csv", ".psv", ".parquet", ".pq", *TABBED)  # a .txt or .xlsx file beside them may be notes


class WeightColumn(NamedTuple):
    """The column that says how many rows each row stands for."""

    name: str
    decimal: str | None = None

    def read(self, batch: Batch, *, whole: bool) -> NDArray[np.float64]:
        cells = batch.frame[[self.name]]
        numbers = read_numbers(as_table(cells)[0], self.name, self.decimal, batch.origin.separator)
        weights = np.asarray(numbers.values, dtype=np.float64)
        if len(bad := np.flatnonzero(~(numbers.present() & (weights >= 0)))):
            cell = cells.iloc[bad[0], 0]
            place = f"row {bad[0] + 1}" if whole else f"in {batch.origin.source} a row"
            raise InputError(
                Argument("sample_weight"),
                f" needs a number of 0 or more in every row, but {place} of {self.name!r} ",
                "is empty." if pd.isna(cell) else f"holds {str(cell)!r}.",
                column=self.name,
            )
        return weights


class Common(NamedTuple):
    """What all batches are made to share, so that they are typed alike and written as one file.

    Attributes
    ----------
    origin : that of the first file, which gave the columns.
    types : of the Parquet columns whose type differs among the files.
    keeps_labels : False drops the row labels of saved DataFrames, which only some of the files have.
    """

    origin: Origin
    columns: list[str]
    types: dict[str, Any]
    keeps_labels: bool

    def impose(self, frame: pd.DataFrame, path: str) -> pd.DataFrame:
        if list(frame.columns) != self.columns:
            _refuse_other_columns(path, list(frame.columns), self.origin.source, self.columns)
            frame = frame[self.columns]
        with read_failures(path):
            frame = frame.astype(self.types) if self.types else frame
        return frame if self.keeps_labels else frame.reset_index(drop=True)


@dataclass(frozen=True)
class FileReader:
    """A file, or some row groups of a Parquet file. Going through it gives frames, with weights if asked."""

    path: str
    keys: Keys
    options: ReadOptions
    common: Common | None = None
    weight: WeightColumn | None = None
    n_rows: int | None = None

    def batches(self) -> Iterator[Batch]:
        for frame, origin in read(self.path, self.options):
            for name, value in self.keys.items():
                if name not in frame:
                    frame[name] = pd.Series(value, frame.index, STRING)
            yield Batch(frame if self.common is None else self.common.impose(frame, self.path), origin)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for batch in self.batches():
            if self.weight is not None:
                batch.frame[_WEIGHTS] = self.weight.read(batch, whole=False)
            yield batch.frame


_WEIGHTS = -1  # a label that no file's column has


def split_weights(frame: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """A weighing reader's frame, as its own columns and its weights."""
    return frame.drop(columns=_WEIGHTS), frame[_WEIGHTS].to_numpy()


class FileSet:
    """Files with the same columns, in any order, one below the other.

    `files` are as `find_files` gives them, and none may be a pipe.
    """

    def __init__(self, files: Mapping[str, Keys], options: ReadOptions) -> None:
        formats, footers, self._unpacked_bytes = {}, {}, 0
        for path in files:
            with read_failures(path):
                source = ByteSource(path)
                formats[source.format.name] = path
                self._unpacked_bytes += _size(path) * (UNPACKING_GROWTH if source.is_packed else 1)
                if source.format.name == "parquet":
                    from gpuclust.files.typed import read_footer

                    footers[path] = read_footer(source)
        if len(formats) > 1 and formats.keys() != {"text", "excel"}:
            kinds = " and ".join(f"{path} is {kind}" for kind, path in formats.items())
            raise InputError(f"{kinds}; choose files of one kind with a pattern, such as '*.parquet'.")
        # A file without rows often has no types either, and must not blur those of the others.
        filled = {path: footer for path, footer in footers.items() if any(footer.group_rows)}
        self._footers = filled or footers
        self.files = {path: files[path] for path in self._footers or files}
        self.has_batches, self._options = formats.keys() != {"excel"}, options

    @cached_property
    def loaded_bytes(self) -> int:
        """About the memory that the whole table would take."""
        if self._footers:
            return self._row_bytes * sum(sum(footer.group_rows) for footer in self._footers.values())
        return TEXT_GROWTH * self._unpacked_bytes

    @property
    def batch_rows(self) -> int:
        return max(1, BATCH_BYTES // self._row_bytes)

    def readers(
        self, batch_rows: int | None, weight: WeightColumn | None = None
    ) -> tuple[list[FileReader], Common]:
        """For all rows in order. Without `batch_rows`, each file has one reader of one batch."""
        common, readers = self._common(batch_rows), []
        for path, keys in self.files.items():
            whole = FileReader(path, keys, replace(self._options, batch_rows=batch_rows), common, weight)
            if path not in self._footers or batch_rows is None:
                readers.append(whole)
                continue
            group_rows = self._footers[path].group_rows
            for groups in _runs(group_rows, batch_rows):
                options, n_rows = (
                    replace(whole.options, row_groups=groups),
                    sum(group_rows[at] for at in groups),
                )
                readers.append(replace(whole, options=options, n_rows=n_rows))
        return readers, common

    @cached_property
    def _row_bytes(self) -> int:
        probe = self._head(PROBE_ROWS).frame
        text = probe.select_dtypes(exclude="category").memory_usage(index=False).sum() // max(1, len(probe))
        return max(int(text), CELL_BYTES * probe.shape[1], 1)

    def _head(self, n_rows: int | None) -> Batch:
        path, keys = next(iter(self.files.items()))
        return next(FileReader(path, keys, replace(self._options, batch_rows=n_rows)).batches())

    def _common(self, batch_rows: int | None) -> Common:
        head, origin = self._head(PROBE_ROWS if self._footers else batch_rows)
        if len(self.files) > 1 and not origin.encoding.startswith("utf"):
            origin = replace(origin, encoding="utf-8")  # the other files may have letters that this one lacks
        schemas, labels = {path: footer.schema for path, footer in self._footers.items()}, set()
        for path, schema in schemas.items():  # the columns of other files are checked as they are read
            names = [name for name in schema.names if not name.startswith(UNNAMED_INDEX)]
            _refuse_other_columns(path, [*names, *self.files[path]], origin.source, list(head.columns))
            labels.add(tuple(field for field in schema if field.name.startswith(UNNAMED_INDEX)))
        types = {name: kind for name in head.columns if (kind := _common_type(name, schemas))}
        if types or len(labels) > 1:
            origin = replace(origin, metadata={})  # it describes the first file alone
        return Common(origin, list(head.columns), types, len(labels) < 2)


def tables_among(files: Mapping[str, Keys], options: ReadOptions) -> dict[str, Keys]:
    """A folder's files, less those of another kind that have other columns, which are named in a warning."""
    sure = [path for path in files if extension_of(path) in _TABLES_ONLY]
    first = sure[0] if sure else max(files, key=_size)
    if not (
        unsure := [path for path in files if extension_of(path) not in (*_TABLES_ONLY, extension_of(first))]
    ):
        return dict(files)

    def columns(path: str) -> set[str]:
        return set(
            next(FileReader(path, files[path], replace(options, batch_rows=PROBE_ROWS)).batches()).frame
        )

    expected, tables = columns(first), dict(files)
    for path in unsure:
        try:
            fault = "" if columns(path) == expected else f"it does not have the columns of {first}."
        except InputError as error:
            fault = error.message
        if fault:
            warnings.warn(GpuclustWarning(f"Left out {path}: ", fault, path=path), stacklevel=2)
            del tables[path]
    return tables


def find_spellings(rows: pd.DataFrame, separator: str | None, schema: Schema) -> dict[str, Spelling]:
    """How text columns write numbers and dates: as the schema read them, or else as `rows` clearly do."""
    table, conventions = as_table(rows[:PROBE_ROWS]), Conventions(separator=separator)
    known, spellings = {column.name: column.format for column in schema.used}, {}
    for position, name in enumerate(rows):
        if rows[name].dtype != STRING:
            continue
        found = (
            known.get(name) or detect_format(table[position], ColumnOptions(), conventions).as_categories()
        )
        if found.form == "number" and all(factor == 1 for _, factor in found.units):  # "12k" is not 12
            spellings[name] = Spelling(decimal=found.pattern or ".")
        elif found.form == "date":
            spellings[name] = Spelling(read_dates=partial(_read_dates, found, name, conventions))
    return spellings


def _read_dates(found: Format, name: str, conventions: Conventions, text: pa.Array) -> NDArray[np.datetime64]:
    return np.asarray(as_times(found.numbers(Labels(text=text), name, conventions).values, "date", None))


def _size(path: str) -> int:
    return Path(path).expanduser().stat().st_size


def _refuse_other_columns(path: str, columns: Sequence[str], first: str, expected: Sequence[str]) -> None:
    faults = []
    for verb, names, others in (("lacks", expected, set(columns)), ("also has", columns, set(expected))):
        if odd := [repr(name) for name in names if name not in others]:
            faults.append(f"{verb} {', '.join(odd[:5])}" + (f" and {len(odd) - 5:,} more" if odd[5:] else ""))
    if faults:
        raise InputError(f"{path} does not have the columns of {first}: it {' and '.join(faults)}.")


def _common_type(name: str, schemas: Mapping[str, pa.Schema]) -> Any:
    """The pandas type that holds a column of all the files, or None if they agree."""
    found = {schema.field(name).type: path for path, schema in schemas.items() if name in schema.names}
    plain = {kind.value_type if pa.types.is_dictionary(kind) else kind: path for kind, path in found.items()}
    if len(found) < 2 or (len(plain) == 1 and all(map(pa.types.is_dictionary, found))):
        return None
    try:
        common = pa.unify_schemas([pa.schema([(name, kind)]) for kind in plain], promote_options="permissive")
    except pa.ArrowException:
        kinds = " but ".join(f"{kind} in {path}" for kind, path in plain.items())
        raise InputError(f"Column {name!r} is {kinds}; give it one type.") from None
    return pd.ArrowDtype(common.types[0])


def _runs(lengths: Sequence[int], least: int) -> Iterator[range]:
    """At least one run of consecutive positions. The lengths of all but the last add up to `least`."""
    start = total = 0
    for position, length in enumerate(lengths):
        if total >= least:
            yield range(start, position)
            start, total = position, 0
        total += length
    yield range(start, len(lengths))
