"""What the flags ask for, in groups, and the checks that need no table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuclust.errors import InputError
from gpuclust.files.atomic import check_writable, is_stream
from gpuclust.files.folders import find_files

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


@dataclass(frozen=True)
class ReadingChoices:
    """The keywords of `read_table`."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None


@dataclass(frozen=True)
class Spread:
    """Either of these keeps the table from being loaded whole, whatever its size."""

    scheduler: str | None = None
    batch_rows: int | None = None


@dataclass(frozen=True)
class ColumnChoices:
    """As typed: a name may be a list with commas, "size=S,M,L" or "income=2"."""

    ignore: list[str] | None = None
    numeric: list[str] | None = None
    categorical: list[str] | None = None
    ordinal: list[str] | None = None
    column_weights: list[str] | None = None
    row_weight: str | None = None
    scale: str | None = None
    missing: str | None = None
    decimal: str | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class MethodChoices:
    k: int | None = None
    k_min: int | None = None
    k_max: int | None = None
    preset: str | None = None
    dissimilarity: str | None = None
    criterion: str | None = None
    stability: bool = False
    seed: int = 0
    backend: str = "auto"

    def __post_init__(self) -> None:
        if self.preset not in (None, "liang2012"):
            raise InputError(f"--preset must be liang2012, not {self.preset!r}.")
        if self.k and (self.k_min or self.k_max or self.criterion):
            raise InputError("--k fixes the number of clusters; leave out --k-min, --k-max and --criterion.")


@dataclass(frozen=True)
class Outputs:
    """Where results go. `table` is the labelled rows."""

    table: str | None = None
    model: str | None = None
    report: str | None = None
    json: bool = False
    quiet: bool = False

    @property
    def paths(self) -> dict[str, str]:
        given = {"--output": self.table, "--model": self.model, "--report": self.report}
        return {flag: path for flag, path in given.items() if path is not None}

    @property
    def take_stdout(self) -> bool:
        return any(path in _STANDARD_OUTPUT for path in self.paths.values())

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse, before any work, a path that cannot be written or whose file would be lost."""
        printers = [flag for flag, path in self.paths.items() if path in _STANDARD_OUTPUT]
        if len(printers := printers + ["--json"] * self.json) > 1:
            raise InputError(f"{' and '.join(printers)} cannot share standard output; send one to a file.")
        taken = {file: f"the input {file}" for path in inputs for file in find_files(path)}
        for flag, path in self.paths.items():
            if path == "-":
                if flag != "--output":
                    raise InputError(f"{flag} needs a file name, not -.")
                continue
            check_writable(path)
            for other, owner in taken.items():
                if _same_file(path, other):
                    raise InputError(f"{flag} {path} would overwrite {owner}; choose another name.")
            taken[path] = f"what {flag} writes"
        if self.table is not None:
            from gpuclust.files.writing import check_output

            check_output(self.table)


def _same_file(output: str, other: str) -> bool:
    first, second = Path(output), Path("/dev/stdin" if other == "-" else other).expanduser()
    if is_stream(first):
        return False
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
