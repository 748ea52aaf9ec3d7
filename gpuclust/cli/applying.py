"""The commands that start from a saved model, and info."""

__lazy_modules__ = [
    "gpuclust.backends.selection",
    "gpuclust.cli.inputs",
    "gpuclust.cli.outputs",
    "gpuclust.estimators.loading",
    "gpuclust.files.writing",
    "gpuclust.model.fitted",
    "importlib.metadata",
]

import platform
import sys
from importlib.metadata import version
from json import dumps
from typing import Annotated

import gpuclust
from gpuclust.backends.selection import explain_backend
from gpuclust.cli import flags
from gpuclust.cli.inputs import opened
from gpuclust.cli.outputs import check_fits, check_paths, named, records, sizes, takes_stdout, write_labelled
from gpuclust.cli.parsing import flag
from gpuclust.cli.terminal import say
from gpuclust.errors import InputError
from gpuclust.estimators.loading import load_plain
from gpuclust.files.atomic import check_writable
from gpuclust.files.writing import write_table
from gpuclust.model.fitted import Model
from gpuclust.report.text import printable


def predict(
    model: flags.ModelFile,
    file: flags.File,
    reading: flags.Reading,
    output: flags.Output = None,
    scores: flags.Scores = False,
    backend: flags.Backend = "auto",
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Label new rows with a saved model.

    Without -o or --json, the labelled rows go to standard output.
    """
    outputs = flags.Outputs(output or (None if json else "-"), scores, json=json, quiet=quiet)
    check_paths(outputs, model, file)
    fitted = load_plain(model)
    fitted.backend, fitted.progress = backend, not quiet
    with opened(file, reading, quiet) as table:
        check_fits(table, outputs)
        labels = fitted.predict(table.X)
        write_labelled(table, fitted, labels, outputs)
    counts, names = sizes(labels, fitted.n_clusters_), Model.of(fitted).names
    if json:
        print(dumps({"n_clusters": len(counts), "rows": len(labels), "sizes": counts} | named(fitted)))
    elif not (quiet or takes_stdout(outputs)):
        for cluster, size in enumerate(counts):
            name = f" {printable(names[cluster])}" if cluster in names else ""
            print(f"cluster {cluster}: {size:,} rows ({size / max(len(labels), 1):.1%}){name}")


def rename(
    model: flags.ModelFile,
    names: Annotated[list[str], flag("N=NAME", 'Such as 0=Loyal "1=At risk". N= takes a name away.')],
    output: Annotated[
        str | None, flag("PATH", "Save there, and leave MODEL as it is.", "--output", "-o")
    ] = None,
    quiet: flags.Quiet = False,
) -> None:
    """Give the clusters of a saved model your own names, and list them."""
    fitted, given = load_plain(model), dict[int, str | None]()
    for typed in names:
        number, sign, name = typed.partition("=")
        if not (sign and number.strip().isdecimal()):
            raise InputError(
                f"A name is given as a cluster's number and its name, like 0=Loyal, not {typed!r}."
            )
        if int(number) in given:
            raise InputError(f"Cluster {int(number)} is given two names.")
        given[int(number)] = name.strip() or None
    check_writable(output or model)
    fitted.rename(given).save(output or model)
    say(f"Saved the model to {output or model}", quiet=quiet)
    if not quiet:
        for cluster, name in fitted.cluster_names_.items():
            print(printable(f"cluster {cluster}: {name}"))


def compare(
    model: flags.ModelFile,
    old: Annotated[str, flag("OLD", "The earlier table.")],
    new: Annotated[str, flag("NEW", "The later table.")],
    reading: flags.Reading,
    id: Annotated[str | None, flag("COL", "The column that tells who is who in both tables.", "--id")] = None,
    output: Annotated[
        str | None, flag("OUT", "With --id: write those who changed cluster to this table.", "--output", "-o")
    ] = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Show what has changed between two tables: the clusters' sizes, the columns, and who moved where."""
    if output and id is None:
        raise InputError("--output lists who moved, so it needs --id.")
    outputs = flags.Outputs(output, json=json, quiet=quiet)
    check_paths(outputs, model, old, new)
    fitted = load_plain(model)
    fitted.progress = not quiet
    with opened(old, reading, quiet) as before, opened(new, reading, quiet) as after:
        comparison = fitted.compare(before.X, after.X, id)
    if output and comparison.movers is not None:
        write_table(output, [comparison.movers])
        say(f"Wrote {len(comparison.movers):,} who moved to {output}", quiet=quiet or output == "-")
    for line in comparison.warnings:
        say("warning: ", line)
    if json:
        tables = {name: records(getattr(comparison, name)) for name in ("sizes", "drift")}
        moves = (
            None
            if comparison.moves is None
            else records(comparison.moves.stack().to_frame("rows").query("rows > 0"))
        )
        print(dumps({**tables, "moves": moves, "warnings": comparison.warnings}))
    elif not (quiet or takes_stdout(outputs)):
        print(comparison.summary(warnings=False))


def sql(
    model: flags.ModelFile,
    table: Annotated[str, flags.flag("TABLE", "A table or view, spelled as in a query: sales.customers.")],
    dialect: Annotated[
        str, flags.flag("NAME", "duckdb (the default), postgres, bigquery or snowflake.")
    ] = "duckdb",
    column: Annotated[str, flags.flag("NAME", "The new column's name, in place of cluster.")] = "cluster",
) -> None:
    """Print a SELECT that labels a table's rows in a database."""
    query = load_plain(model).to_sql(table, dialect, column)
    sys.stdout.buffer.write(f"{query}\n".encode())  # an escape for a letter would change a category


def info() -> None:
    """Show versions, and which backend would run and why."""
    print(f"gpuclust {gpuclust.__version__} on Python {platform.python_version()}, {platform.platform()}")
    print(
        ", ".join(
            f"{name} {version(name)}" for name in ("numpy", "numba", "pandas", "pyarrow", "scikit-learn")
        )
    )
    print(*explain_backend(), sep="\n")
