"""The table that a command works on: whole if it is small, else in batches, here or on a Dask cluster."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from gpuclust.cli import flags
from gpuclust.cli.terminal import say
from gpuclust.data import Batches, batches_of
from gpuclust.data.files import Common, FileReader, FileSet, WeightColumn, split_weights, tables_among
from gpuclust.data.partitions import memory_budget
from gpuclust.errors import BackendError, InputError
from gpuclust.files.atomic import is_stream
from gpuclust.files.batches import Batch, Origin, ReadOptions, join_frames
from gpuclust.files.formats import find_files
from gpuclust.files.reading import read
from gpuclust.report.labelled import EARLIER, LABELS, NAMES
from gpuclust.table.options import listed

LOADED_SHARE = 0.5  # of the memory budget, that a table may take to be loaded whole
WAIT_SECONDS = 30  # for a scheduler, and then for its first worker
SCORES = ("cluster_confidence", "cluster_outlier_score")

_ADDED = "|".join((LABELS, NAMES, *SCORES))
_LABEL_COLUMN = re.compile(rf"{_ADDED}|{EARLIER}({_ADDED})(_\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    """An opened table. The estimators take `X` and `weights`. It has no `readers` if it is in memory."""

    name: str
    origin: Origin
    columns: list[str]
    X: Batches
    weights: Any = None
    readers: Sequence[FileReader] = ()

    @property
    def n_rows(self) -> int:
        return self.X.n_rows

    @property
    def preview(self) -> pd.DataFrame:
        """The rows that the summary and the report look at: all, if they are in memory."""
        return self.X.preview()

    def frames(self, quiet: bool) -> Iterable[pd.DataFrame]:
        """All rows in order, with their cells as they were read."""
        return (
            _telling_notes((each.batches() for each in self.readers), quiet)
            if self.readers
            else [self.preview]
        )


@contextmanager
def opened(
    path: str, reading: flags.Reading, quiet: bool = False, columns: flags.Columns | None = None
) -> Iterator[Input]:
    """The table that a file, a folder or a pattern holds, with the row weights that `columns` names."""
    weight = WeightColumn(columns.row_weight, columns.decimal) if columns and columns.row_weight else None
    options = ReadOptions(reading.sep, reading.encoding, reading.sheet, reading.header_row)
    files, batched = find_files(path), bool(reading.batch_rows or reading.scheduler)
    if any(file == "-" or is_stream(Path(file)) for file in files):
        if batched or path not in files:
            raise InputError(
                "A pipe can be read only once, so give it alone, without --scheduler or --batch-rows."
            )
    else:
        if reading.scheduler:  # the workers have their own working folders
            files = {str(Path(file).expanduser().absolute()): keys for file, keys in files.items()}
        found = FileSet(tables_among(files, options) if Path(path).expanduser().is_dir() else files, options)
        batched |= found.has_batches and found.loaded_bytes > LOADED_SHARE * memory_budget()
    if batched:
        readers, common = found.readers(reading.batch_rows or found.batch_rows, weight)
        _check_weight(weight, common.columns)
        with _connected(reading.scheduler) if reading.scheduler else nullcontext():
            X = _in_batches(readers, common, bool(reading.scheduler))
            yield Input(path, common.origin, common.columns, X, weight and split_weights, readers)
        return
    if path in files:
        (batch,) = read(path, options)
        name, (frame,), origin = batch.origin.source, _telling_notes([[batch]], quiet), batch.origin
    else:
        readers, common = found.readers(None)
        frame = join_frames(list(_telling_notes((each.batches() for each in readers), quiet)))
        frame = frame if frame.index.names[0] else frame.reset_index(drop=True)
        name, origin = path, common.origin
    _check_weight(weight, list(frame))
    weights = weight and weight.read(Batch(frame, origin), whole=True)
    yield Input(name, origin, list(frame), batches_of(frame, separator=origin.separator), weights)


def _telling_notes(files: Iterable[Iterable[Batch]], quiet: bool) -> Iterator[pd.DataFrame]:
    """The frames. What was skipped in reading them is said once."""
    said = set()
    for frame, origin in (batch for batches in files for batch in batches):
        for note in origin.notes:
            say(note, quiet=quiet or note in said)
            said.add(note)
        yield frame


def _check_weight(weight: WeightColumn | None, columns: list[str]) -> None:
    if weight and weight.name not in columns:
        raise InputError(f"--row-weight names no column: {weight.name!r}; there are {listed(columns)}")


def _in_batches(readers: list[FileReader], common: Common, on_cluster: bool) -> Batches:
    lengths = [reader.n_rows for reader in readers if reader.n_rows is not None] or None
    arguments = readers, len(common.columns), lengths, common.origin.separator
    if not on_cluster:
        return Batches(*arguments)
    from gpuclust.data.dask import DaskBatches

    return DaskBatches(*arguments)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Within the block, Dask works on that cluster. A client only connects: it does not listen."""
    if find_spec("distributed") is None:
        raise BackendError("--scheduler needs Dask: pip install 'gpuclust[dask]'")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        found = client.run(find_spec, "gpuclust") | {address: client.run_on_scheduler(find_spec, "gpuclust")}
        if lacking := [place for place, spec in found.items() if spec is None]:
            raise BackendError(f"gpuclust is not installed at {lacking[0]}; the whole cluster needs it.")
        try:
            yield
        except KilledWorker:
            raise BackendError(
                "One part of the table ended several workers in turn; if memory ran out, lower --batch-rows."
            ) from None


def column_arguments(given: flags.Columns, columns: list[str], quiet: bool = False) -> dict[str, Any]:
    """The estimators' arguments. Only those that were asked for, so that a preset's own settings stand."""
    typed = dict(vars(given))
    arguments: dict[str, Any] = {
        **{
            name: _names(typed.pop(name), columns)
            for name in ("use", "ignore", "outcome", "numeric", "categorical")
        },
        "ordinal": dict(_order(text, columns) for text in typed.pop("ordinal") or ()),
        "column_weights": dict(map(_weight, typed.pop("column_weight") or ())),
    }
    named, row_weight = {name for names in arguments.values() for name in names}, typed.pop("row_weight")
    for name in columns:
        if name not in named and (name == row_weight or _LABEL_COLUMN.fullmatch(name)):
            arguments["ignore"].append(name)
            say(
                f"Ignoring {name!r}, as earlier labels; --categorical {name} uses it.",
                quiet=quiet or name == row_weight,
            )
    arguments["missing_values"] = _missing_values(typed.pop("missing_value") or [], columns)
    return {name: None if value == "none" else value for name, value in (arguments | typed).items() if value}


def _split(text: str) -> list[str]:
    """At commas, but not within double quotes."""
    return [part.strip() for part in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))]


def _names(typed: list[str] | None, columns: list[str]) -> list[str]:
    return [name for text in typed or () for name in ([text] if text in columns else _split(text))]


def _order(typed: str, columns: list[str]) -> tuple[str, list[str] | None]:
    if typed in columns or "=" not in typed:
        return typed, None
    name = max(
        (name for name in columns if typed.startswith(f"{name}=")), key=len, default=typed.split("=")[0]
    )
    return name, _split(typed[len(name) + 1 :])


def _missing_values(typed: list[str], columns: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in typed:
        name, values = _order(text, columns) if "=" in text else ("*", _split(text))
        found.setdefault(name, []).extend(values or ())
    return found


def _weight(typed: str) -> tuple[str, float]:
    name, _, weight = typed.rpartition("=")
    try:
        return name, float(weight if name else "")
    except ValueError:
        raise InputError(
            f"--column-weight takes a name and a number, like income=2, not {typed!r}."
        ) from None
