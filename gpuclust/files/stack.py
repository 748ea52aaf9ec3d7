"""One or more files as one table, in stretches that can be read anywhere and a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from gpuclust.errors import InputError
from gpuclust.files.cells import UNNAMED_INDEX
from gpuclust.files.folders import Keys
from gpuclust.files.grid import TEXT
from gpuclust.files.reading import read_batches, read_failures
from gpuclust.files.source import Source

BATCH_BYTES = 2**26
PROBE_ROWS = 1000  # that show how much memory a row takes
CELL_BYTES = 8  # at least, once it is worked on
TEXT_GROWTH = 3  # from a text file to its cells in memory
GZIP_GROWTH = 5


class Form(NamedTuple):
    """What all batches are made to share, so that they are typed alike and written as one file.

    Attributes
    ----------
    first : the file that gave the columns.
    types : of the Parquet columns whose type differs among the files.
    keeps_labels : False drops the row labels of saved DataFrames, which only some of the files have.
    """

    first: str
    columns: list[str]
    types: dict[str, Any]
    attrs: dict[str, Any]
    keeps_labels: bool


@dataclass(frozen=True)
class Stretch:
    """A file, or some row groups of a Parquet file. Going through it reads its batches."""

    path: str
    keys: Keys
    reading: Mapping[str, Any]
    batch_rows: int | None
    form: Form | None = None
    row_groups: range | None = None
    n_rows: int | None = None

    @property
    def columns(self) -> list[str]:
        assert self.form is not None
        return self.form.columns

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for batch in read_batches(self.path, self.batch_rows, row_groups=self.row_groups, **self.reading):
            for name, value in self.keys.items():
                if name not in batch:
                    batch[name] = pd.Series(value, batch.index, TEXT)
            yield batch if self.form is None else self._conformed(batch, self.form)

    def _conformed(self, batch: pd.DataFrame, form: Form) -> pd.DataFrame:
        attrs = batch.attrs | form.attrs
        if list(batch.columns) != form.columns:
            _refuse_other_columns(self.path, list(batch.columns), form.first, form.columns)
            batch = batch[form.columns]
        with read_failures(self.path):
            batch = batch.astype(form.types) if form.types else batch
        batch = batch if form.keeps_labels else batch.reset_index(drop=True)
        batch.attrs = attrs
        return batch


class Stack:
    """Files with the same columns, in any order, one below the other.

    Parameters
    ----------
    files : as `find_files` gives them. None may be a pipe.
    reading : the keywords of `read_table`.
    """

    def __init__(self, files: Mapping[str, Keys], reading: Mapping[str, Any]) -> None:
        formats, footers = {}, {}
        for path in files:
            with read_failures(path):
                source = Source(path)
                formats[source.format] = path
                if source.format == "parquet":
                    from gpuclust.files.parquet import read_footer

                    footers[path] = read_footer(source)
        if len(formats) > 1:
            kinds = " and ".join(f"{path} is {kind}" for kind, path in formats.items())
            raise InputError(f"{kinds}; choose files of one kind with a pattern, such as '*.parquet'.")
        # A file without rows often has no types either, and must not blur those of the others.
        self._footers = {
            path: footer for path, footer in footers.items() if any(footer.group_rows)
        } or footers
        self.files = {path: files[path] for path in self._footers or files}
        (self.format,), self.reading, self._first = formats, reading, next(iter(self.files))

    @cached_property
    def loaded_bytes(self) -> int:
        """About the memory that the whole table would take."""
        if self._footers:
            return self._row_bytes * sum(sum(footer.group_rows) for footer in self._footers.values())
        sizes = (
            Path(path).expanduser().stat().st_size * (GZIP_GROWTH if path.endswith(".gz") else 1)
            for path in self.files
        )
        return TEXT_GROWTH * sum(sizes)

    @property
    def batch_rows(self) -> int:
        return max(1, BATCH_BYTES // self._row_bytes)

    def stretches(self, batch_rows: int | None) -> list[Stretch]:
        """All rows in order. Without `batch_rows`, each file is one stretch of one batch."""
        form, stretches = self._form(batch_rows), []
        for path, keys in self.files.items():
            whole = Stretch(path, keys, self.reading, batch_rows, form)
            if path not in self._footers or batch_rows is None:
                stretches.append(whole)
                continue
            group_rows = self._footers[path].group_rows
            for groups in _runs(group_rows, batch_rows):
                stretches.append(
                    replace(whole, row_groups=groups, n_rows=sum(group_rows[groups.start : groups.stop]))
                )
        return stretches

    @cached_property
    def _row_bytes(self) -> int:
        probe = self._head(PROBE_ROWS)
        text = probe.select_dtypes(exclude="category").memory_usage(index=False).sum() // max(1, len(probe))
        return max(int(text), CELL_BYTES * probe.shape[1], 1)

    def _head(self, n_rows: int | None) -> pd.DataFrame:
        return next(iter(Stretch(self._first, self.files[self._first], self.reading, n_rows)))

    def _form(self, batch_rows: int | None) -> Form:
        head = self._head(PROBE_ROWS if self._footers else batch_rows)
        attrs = {name: value for name, value in head.attrs.items() if name not in ("notes", "source")}
        if len(self.files) > 1 and not attrs.get("encoding", "utf").startswith("utf"):
            attrs["encoding"] = "utf-8"  # to write in: the other files may have letters that this one lacks
        schemas = {path: footer.schema for path, footer in self._footers.items()}
        for path, schema in schemas.items():  # those of text files are checked as they are read
            names = [
                name for name in (*schema.names, *self.files[path]) if not name.startswith(UNNAMED_INDEX)
            ]
            _refuse_other_columns(path, names, self._first, list(head.columns))
        labels = {
            tuple(field for field in schema if field.name.startswith(UNNAMED_INDEX))
            for schema in schemas.values()
        }
        types = {name: kind for name in head.columns if (kind := _common_type(name, schemas))}
        if types or len(labels) > 1:
            attrs["metadata"] = {}  # it describes the first file alone
        return Form(self._first, list(head.columns), types, attrs, len(labels) < 2)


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
