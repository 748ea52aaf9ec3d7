"""The arguments and flags that commands share, with their help."""

from typing import Annotated

from typer import Argument, Option

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="A CSV, TSV, Parquet or Excel file, a folder, a quoted pattern, or - for standard input.",
    ),
]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="Write the rows with a cluster column: .csv, .tsv, .csv.gz, .parquet, .xlsx, or - for stdout.",
    ),
]
Model = Annotated[str | None, Option("--model", metavar="PATH", help="Save the model, for predict.")]
Report = Annotated[str | None, Option("--report", metavar="PATH", help="Write a report as one HTML file.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No summary, notes or progress. Warnings stay.")]
Backend = Annotated[str, Option("--backend", metavar="NAME", help="auto, numpy (CPU) or cupy (GPU).")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The same seed gives the same clusters.")]

Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster: tcp://HOST:8786.")
]
BatchRows = Annotated[
    int | None,
    Option("--batch-rows", metavar="N", min=1, help="Read N rows at a time, even of a small file."),
]

Sep = Annotated[str | None, Option("--sep", metavar="CHAR", help="What separates cells: ',', ';', tab, ...")]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="Such as utf-8 or cp1251.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="A workbook's sheet, or its number.")]
HeaderRow = Annotated[
    int | None, Option("--header-row", metavar="N", help="The line with the column names; 0 for none.")
]

Ignore = Annotated[
    list[str] | None,
    Option(
        "--ignore", metavar="COL", help="Do not cluster on it. Repeat the flag, or list names with commas."
    ),
]
Numeric = Annotated[list[str] | None, Option("--numeric", metavar="COL", help="Read it as numbers.")]
Categorical = Annotated[
    list[str] | None, Option("--categorical", metavar="COL", help="Read it as categories.")
]
Ordinal = Annotated[
    list[str] | None,
    Option("--ordinal", metavar="COL[=A,B,C]", help="Read it as ordered values, given lowest first."),
]
ColumnWeight = Annotated[
    list[str] | None, Option("--column-weight", metavar="COL=W", help="Make it count W times as much.")
]
RowWeight = Annotated[
    str | None, Option("--row-weight", metavar="COL", help="It holds how many rows each row stands for.")
]
Decimal = Annotated[str | None, Option("--decimal", metavar="CHAR", help="The decimal mark: '.' or ','.")]
DateFormat = Annotated[str | None, Option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y.")]
Scale = Annotated[
    str | None, Option("--scale", metavar="NAME", help="robust (the default), zscore, minmax or none.")
]
Missing = Annotated[
    str | None,
    Option("--missing", metavar="NAME", help="A missing category is a level (the default), or complete it."),
]
Preset = Annotated[str | None, Option("--preset", metavar="NAME", help="liang2012: the method as published.")]

K = Annotated[int | None, Option("--k", "-k", metavar="N", min=1, help="Make this many clusters; no search.")]
KMin = Annotated[int | None, Option("--k-min", metavar="N", min=1, help="The fewest clusters to consider.")]
KMax = Annotated[int | None, Option("--k-max", metavar="N", min=1, help="The most clusters to consider.")]
Dissimilarity = Annotated[
    str | None,
    Option(
        "--dissimilarity",
        metavar="NAME",
        help="frequency (the default), liang, huang; for categories only, matching, grd, ng or cao.",
    ),
]
Criterion = Annotated[
    str | None,
    Option(
        "--criterion",
        metavar="NAME",
        help="What chooses k: auto (the default), cum, silhouette, calinski_harabasz or bic.",
    ),
]
Stability = Annotated[bool, Option("--stability", help="Measure how well each cluster survives resampling.")]
