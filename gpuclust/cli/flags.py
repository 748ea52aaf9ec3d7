"""The flags that commands share, in groups.

A flag is a field of a group, and a command takes a group as one parameter. A field that is named after an
argument of the library is passed to it, and stands for it in messages.
"""

from dataclasses import dataclass
from typing import Annotated

from gpuclust.cli.parsing import flag, switch
from gpuclust.errors import InputError

FLAG_OF = {  # the library's arguments whose flag has another name
    "column_weights": "--column-weight",
    "missing_values": "--missing-value",
    "n_clusters": "--k",
    "random_state": "--seed",
    "sample_weight": "--row-weight",
}


File = Annotated[str, flag("FILE", "A table file, a folder, a quoted pattern, or - for standard input.")]
ModelFile = Annotated[str, flag("MODEL", "A file saved by cluster --model.")]
Output = Annotated[
    str | None,
    flag(
        "OUT",
        "Write the rows with a cluster column: .csv, .tsv, .csv.gz, .parquet, .xlsx, or - for stdout.",
        "--output",
        "-o",
    ),
]
Scores = Annotated[bool, switch("Add each row's confidence, from 0 to 1, and outlier score to the output.")]
Json = Annotated[bool, switch("Print the result as one JSON object.")]
Quiet = Annotated[bool, switch("No summary, notes or progress. Warnings stay.", "--quiet", "-q")]
Backend = Annotated[str, flag("NAME", "auto, numpy (CPU) or cupy (GPU).")]
Seed = Annotated[int, flag("N", "The same seed gives the same clusters.", min=0)]
Names = list[str] | None


@dataclass(frozen=True)
class Outputs:
    """Where results go."""

    output: Output = None
    scores: Scores = False
    report: Annotated[str | None, flag("PATH", "Write a report as one HTML file.")] = None
    model: Annotated[str | None, flag("PATH", "Save the model, for predict.")] = None
    json: Json = False
    quiet: Quiet = False


@dataclass(frozen=True)
class Method:
    """How the clusters are found."""

    k: Annotated[int | None, flag("N", "Make this many clusters.", "--k", "-k", min=1)] = None
    k_min: Annotated[int | None, flag("N", "The fewest clusters to consider.", min=1)] = None
    k_max: Annotated[int | None, flag("N", "The most clusters to consider.", min=1)] = None
    start: Annotated[
        str | None, flag("MODEL", "Update this saved model, keeping its numbering and names.", "--from")
    ] = None
    preset: Annotated[str | None, flag("NAME", "liang2012: the method as published.")] = None
    dissimilarity: Annotated[
        str | None,
        flag("NAME", "likelihood, frequency, liang, huang; for categories only, matching, grd, ng or cao."),
    ] = None
    criterion: Annotated[
        str | None,
        flag("NAME", "What chooses k: auto (the default), cum, silhouette, calinski_harabasz or bic."),
    ] = None
    stability: Annotated[bool, switch("Measure how well each cluster survives resampling.")] = False
    seed: Seed = 0
    backend: Backend = "auto"

    def __post_init__(self) -> None:
        if self.preset not in (None, "liang2012"):
            raise InputError(f"--preset must be liang2012, not {self.preset!r}.")
        if self.k and (self.k_min or self.k_max or self.criterion):
            raise InputError("--k fixes the number of clusters; leave out --k-min, --k-max and --criterion.")


@dataclass(frozen=True)
class Columns:
    """The user's say on the columns. `inputs.column_arguments` makes the arguments."""

    use: Annotated[
        Names,
        flag("COL", "Cluster on these only. Repeat the flag, or list names with commas; * and ? match."),
    ] = None
    ignore: Annotated[Names, flag("COL", "Do not cluster on it.")] = None
    outcome: Annotated[
        Names, flag("COL", "Do not cluster on it, but show its rate or mean in each cluster.")
    ] = None
    numeric: Annotated[Names, flag("COL", "Read it as numbers.")] = None
    categorical: Annotated[Names, flag("COL", "Read it as categories.")] = None
    ordinal: Annotated[list[str] | None, flag("COL[=A,B,C]", "Read it as ordered values, lowest first.")] = (
        None
    )
    column_weight: Annotated[list[str] | None, flag("COL=W", "Make it count W times as much.")] = None
    row_weight: Annotated[str | None, flag("COL", "It holds how many rows each row stands for.")] = None
    scale: Annotated[str | None, flag("NAME", "robust (the default), zscore, minmax or none.")] = None
    missing: Annotated[
        str | None, flag("NAME", "For a blank category: skip (the usual), level or complete.")
    ] = None
    missing_value: Annotated[Names, flag("[COL=]V", "This value stands for a missing cell.")] = None
    decimal: Annotated[str | None, flag("CHAR", "The decimal mark: '.' or ','.")] = None
    date_format: Annotated[str | None, flag("FORMAT", "Such as %d/%m/%Y.")] = None


@dataclass(frozen=True)
class Reading:
    """How FILE is read. With `batch_rows` or `scheduler` it is never loaded whole."""

    sep: Annotated[str | None, flag("CHAR", "What separates cells: ',', ';', tab, ...")] = None
    encoding: Annotated[str | None, flag("NAME", "Such as utf-8 or cp1251.")] = None
    sheet: Annotated[str | None, flag("NAME", "A workbook's sheet, or its number.")] = None
    header_row: Annotated[int | None, flag("N", "The line with the column names; 0 for none.")] = None
    batch_rows: Annotated[int | None, flag("N", "Read N rows at a time, even of a small file.", min=1)] = None
    scheduler: Annotated[str | None, flag("ADDRESS", "Work on this Dask cluster: tcp://HOST:8786.")] = None
