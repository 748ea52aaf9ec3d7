"""What a command writes: the checks before any work, and the rows with their labels."""

import os
import warnings
from collections.abc import Iterator, Sequence
from json import loads
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.tiling import tiles
from gpuclust.cli.flags import Outputs
from gpuclust.cli.inputs import SCORES, Input
from gpuclust.cli.terminal import say
from gpuclust.data.files import find_spellings
from gpuclust.errors import GpuclustWarning, InputError
from gpuclust.estimators.base import Clusterer
from gpuclust.files.atomic import check_writable, is_stream
from gpuclust.files.batches import Output, Sheet
from gpuclust.files.formats import extension_of, find_files
from gpuclust.files.writing import check_output, write
from gpuclust.model.fitted import Model
from gpuclust.report.labelled import cluster_columns, kept_as, written_names

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


def check_paths(outputs: Outputs, *inputs: str) -> None:
    """Refuse a path that cannot be written or whose file would be lost."""
    if outputs.scores and outputs.output is None:
        raise InputError("--scores adds columns to the rows; say where to write those with -o.")
    printers = [flag for flag, path in _paths(outputs).items() if path in _STANDARD_OUTPUT]
    if len(printers := printers + ["--json"] * outputs.json) > 1:
        raise InputError(f"{' and '.join(printers)} cannot share standard output; send one to a file.")
    taken = {file: f"the input {file}" for path in inputs for file in find_files(path)}
    for flag, path in _paths(outputs).items():
        if flag == "--output":
            check_output(path)
        elif path == "-":
            raise InputError(f"{flag} needs a file name, not -.")
        else:
            check_writable(path)
        for other, owner in taken.items():
            if path != "-" and _same_file(path, other):
                raise InputError(f"{flag} {path} would overwrite {owner}; choose another name.")
        taken[path] = f"what {flag} writes"


def check_fits(table: Input, outputs: Outputs) -> None:
    """Refuse, before the long work, an output format that cannot hold the table."""
    if outputs.output is not None:
        check_output(outputs.output, (table.n_rows, len(table.columns) + 1 + len(SCORES) * outputs.scores))


def takes_stdout(outputs: Outputs) -> bool:
    return any(path in _STANDARD_OUTPUT for path in _paths(outputs).values())


def write_labelled(
    table: Input, model: Clusterer, labels: NDArray[Any], outputs: Outputs, sheets: Sequence[Sheet] = ()
) -> None:
    """The rows plus their labels, and their scores if asked. A column of such a name is kept under another.

    A workbook also gets the `sheets`.
    """
    if outputs.output is None:
        return
    names, scores = written_names(Model.of(model)), {}
    if outputs.scores:
        with warnings.catch_warnings(action="ignore", category=GpuclustWarning):  # labelling has given them
            scores = dict(zip(SCORES, model._scores(table.X).T, strict=True))
    earlier = kept_as([*cluster_columns(labels[:0], names), *scores], table.columns)

    def labelled() -> Iterator[pd.DataFrame]:
        stop = 0
        for frame in table.frames(outputs.quiet):
            start, stop = stop, stop + len(frame)
            if stop > len(labels):
                break
            own = cluster_columns(labels[start:stop], names)
            own |= {name: values[start:stop].astype(np.float64).round(4) for name, values in scores.items()}
            yield frame.rename(columns=earlier).assign(**own)
        if stop != len(labels):
            raise InputError(f"{table.name} changed while it was being labelled.")

    output = Output(outputs.output, labelled(), table.origin, sheets)
    if extension_of(output.path) == ".xlsx" and table.origin.format == "text":
        output = output._replace(
            spellings=find_spellings(table.preview, table.origin.separator, Model.of(model).schema)
        )
    write(output)
    for name, other in earlier.items():
        say(f"The input's {name!r} is kept as {other!r}.", quiet=outputs.quiet)
    if outputs.output != "-":
        say(f"Wrote {table.n_rows:,} labelled rows to {outputs.output}", quiet=outputs.quiet)


def sizes(labels: NDArray[Any], n_clusters: int) -> list[int]:
    """Without the rows that have no cluster."""
    # In tiles, because bincount widens its input to eight bytes a row.
    counts = (
        np.bincount(labels[tile].astype(np.intp) + 1, minlength=n_clusters + 1)[1:]
        for tile in tiles(len(labels), 1)
    )
    return [int(size) for size in sum(counts, np.zeros(n_clusters, int))]


def named(model: Clusterer) -> dict[str, list[str]]:
    """What `--json` gains once the user has named a cluster."""
    return {"names": names} if (names := written_names(Model.of(model))) else {}


def records(table: pd.DataFrame) -> Any:
    """Each line and its index as a JSON object, in which a blank is null."""
    return loads(
        table.reset_index().to_json(
            orient="records", date_format="iso", double_precision=15, default_handler=str
        )
    )


def _paths(outputs: Outputs) -> dict[str, str]:
    given = {"--output": outputs.output, "--model": outputs.model, "--report": outputs.report}
    return {flag: path for flag, path in given.items() if path is not None}


def _same_file(output: str, other: str) -> bool:
    first, second = Path(output), Path("/dev/stdin" if other == "-" else other).expanduser()
    if is_stream(first):
        return False
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
