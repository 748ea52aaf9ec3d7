"""`gpuclust inspect`."""

import json

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpuclust.cli.choices import ColumnChoices
from gpuclust.cli.columns import column_arguments
from gpuclust.cli.inputs import Input
from gpuclust.estimators.sources import open_source
from gpuclust.report.text import printable
from gpuclust.table.options import ColumnOptions


def inspect_table(table: Input, choices: ColumnChoices, as_json: bool) -> None:
    options = ColumnOptions(**column_arguments(choices, table.columns))
    described = open_source(table.X).inspect(options).describe()
    if as_json:
        print(json.dumps({"rows": table.n_rows, "columns": described.to_dict("index")}))
        return
    listing = Table(box=None, pad_edge=False)
    for heading in ("column", "kind", "missing", "reason"):
        listing.add_column(heading, overflow="fold", justify="right" if heading == "missing" else "left")
    for name, column in described.iterrows():
        cells = (
            name,
            column["kind"],
            f"{column['missing']:,}" if column["missing"] else "",
            column["reason"],
        )
        style = "dim" if column["kind"] == "ignored" else ""
        listing.add_row(*(Text(printable(str(cell))) for cell in cells), style=style)
    used = (described["kind"] != "ignored").sum()
    print(printable(f"{table.name}: {table.n_rows:,} rows; {used:,} of {len(described):,} columns in use"))
    Console().print(listing)
