"""The commands and their flags. Each gathers its flags, then imports the module that does the work."""

from typing import Annotated

import typer

import gpuclust
from gpuclust.cli import options
from gpuclust.cli.choices import ColumnChoices, MethodChoices, Outputs, ReadingChoices, Spread

# Plain help and tracebacks: rich's take longer to import than `--help` may take in all.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gpuclust {gpuclust.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find how many clusters a table of numbers and categories holds, and label its rows.

    To see it work, run: gpuclust demo
    """


@app.command()
def cluster(
    file: options.File,
    output: options.Output = None,
    report: options.Report = None,
    model: options.Model = None,
    k: options.K = None,
    k_min: options.KMin = None,
    k_max: options.KMax = None,
    ignore: options.Ignore = None,
    numeric: options.Numeric = None,
    categorical: options.Categorical = None,
    ordinal: options.Ordinal = None,
    column_weight: options.ColumnWeight = None,
    row_weight: options.RowWeight = None,
    scale: options.Scale = None,
    missing: options.Missing = None,
    preset: options.Preset = None,
    dissimilarity: options.Dissimilarity = None,
    criterion: options.Criterion = None,
    stability: options.Stability = False,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
    scheduler: options.Scheduler = None,
    batch_rows: options.BatchRows = None,
    sep: options.Sep = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the clusters in a table, describe them and label the rows."""
    method = MethodChoices(k, k_min, k_max, preset, dissimilarity, criterion, stability, seed, backend)
    columns = ColumnChoices(
        ignore, numeric, categorical, ordinal, column_weight, row_weight, scale, missing, decimal, date_format
    )
    outputs = Outputs(output, model, report, json, quiet)
    outputs.check([file])

    from gpuclust.cli.clustering import cluster_table
    from gpuclust.cli.opening import opened

    reading = ReadingChoices(sep, encoding, sheet, header_row)
    with opened(file, reading, Spread(scheduler, batch_rows), quiet) as table:
        cluster_table(table, columns, method, outputs)


@app.command()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file saved by cluster --model.")],
    file: options.File,
    output: options.Output = None,
    backend: options.Backend = "auto",
    scheduler: options.Scheduler = None,
    batch_rows: options.BatchRows = None,
    sep: options.Sep = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Label new rows with a saved model.

    Without -o or --json, the labelled rows go to standard output.
    """
    outputs = Outputs(output or (None if json else "-"), json=json, quiet=quiet)
    outputs.check([model, file])

    from gpuclust.cli.opening import opened
    from gpuclust.cli.predicting import label_table

    fitted = gpuclust.load(model).set_params(backend=backend, progress=not quiet)
    reading = ReadingChoices(sep, encoding, sheet, header_row)
    with opened(file, reading, Spread(scheduler, batch_rows), quiet) as table:
        label_table(fitted, table, outputs)


@app.command()
def inspect(
    file: options.File,
    ignore: options.Ignore = None,
    numeric: options.Numeric = None,
    categorical: options.Categorical = None,
    ordinal: options.Ordinal = None,
    column_weight: options.ColumnWeight = None,
    row_weight: options.RowWeight = None,
    scale: options.Scale = None,
    missing: options.Missing = None,
    scheduler: options.Scheduler = None,
    batch_rows: options.BatchRows = None,
    sep: options.Sep = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    json: options.Json = False,
) -> None:
    """Show how each column would be read, and why."""
    from gpuclust.cli.inspecting import inspect_table
    from gpuclust.cli.opening import opened

    columns = ColumnChoices(
        ignore, numeric, categorical, ordinal, column_weight, row_weight, scale, missing, decimal, date_format
    )
    reading = ReadingChoices(sep, encoding, sheet, header_row)
    with opened(file, reading, Spread(scheduler, batch_rows)) as table:
        inspect_table(table, columns, json)


@app.command()
def demo(
    rows: Annotated[int, typer.Option(metavar="N", min=1, help="How many customers to generate.")] = 2000,
    output: options.Output = None,
    report: options.Report = None,
    model: options.Model = None,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Cluster a generated table of customers; needs no file."""
    outputs = Outputs(output, model, report, json, quiet)
    outputs.check([])

    from gpuclust.cli.demo import run_demo

    run_demo(rows, MethodChoices(seed=seed, backend=backend), outputs)


@app.command()
def info() -> None:
    """Show versions, and which backend would run and why."""
    import platform
    from importlib.metadata import version

    from gpuclust.backends.selection import explain_backend

    print(f"gpuclust {gpuclust.__version__} on Python {platform.python_version()}, {platform.platform()}")
    print(
        ", ".join(
            f"{name} {version(name)}" for name in ("numpy", "numba", "pandas", "pyarrow", "scikit-learn")
        )
    )
    print(*explain_backend(), sep="\n")
