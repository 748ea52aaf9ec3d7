"""The commands that start from a table alone: cluster, inspect and demo."""

__lazy_modules__ = [
    "gpuclust.cli.inputs",
    "gpuclust.cli.outputs",
    "gpuclust.core.dissimilarities",
    "gpuclust.datasets",
    "gpuclust.estimators",
    "gpuclust.estimators.auto",
    "gpuclust.estimators.base",
    "gpuclust.estimators.fixed",
    "gpuclust.estimators.loading",
    "gpuclust.data",
    "gpuclust.files.batches",
    "gpuclust.files.formats",
    "gpuclust.model.fitted",
    "gpuclust.report.html",
    "gpuclust.report.terminal",
    "gpuclust.report.workbook",
    "gpuclust.table.kinds",
    "rich.console",
    "rich.table",
    "rich.text",
    "sklearn.metrics",
]

from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text
from sklearn.metrics import adjusted_rand_score

from gpuclust.cli import flags
from gpuclust.cli.inputs import Input, column_arguments, opened
from gpuclust.cli.outputs import check_fits, check_paths, named, records, sizes, takes_stdout, write_labelled
from gpuclust.cli.parsing import flag
from gpuclust.cli.terminal import say
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.data import batches_of
from gpuclust.datasets import make_customers
from gpuclust.errors import InputError
from gpuclust.estimators import checks
from gpuclust.estimators.auto import PlainAuto
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.fixed import PlainModes, PlainPrototypes
from gpuclust.estimators.loading import load_plain
from gpuclust.files.batches import Origin
from gpuclust.files.formats import extension_of
from gpuclust.model.fitted import Model
from gpuclust.report.html import write_report
from gpuclust.report.terminal import print_summary
from gpuclust.report.text import printable
from gpuclust.report.workbook import describe_sheets
from gpuclust.table.kinds import overruled_by


def cluster(
    file: flags.File,
    outputs: flags.Outputs,
    method: flags.Method,
    columns: flags.Columns,
    reading: flags.Reading,
) -> None:
    """Find the clusters in a table, describe them and label the rows."""
    check_paths(outputs, file)
    if method.start is not None:  # only a model may take the place of the model
        check_paths(replace(outputs, model=None), method.start)
    with opened(file, reading, outputs.quiet, columns) as table:
        _cluster(table, columns, method, outputs)


def inspect(
    file: flags.File, columns: flags.Columns, reading: flags.Reading, json: flags.Json = False
) -> None:
    """Show how each column would be read, and why."""
    with opened(file, reading, columns=columns) as table:
        schema = table.X.inspect(PlainAuto(**column_arguments(columns, table.columns))._column_options(0))
        described, n_rows = schema.describe(), table.n_rows
    described["overrule"] = [
        f"--{option}" if (option := overruled_by(each)) else "" for each in schema.columns
    ]
    if json:
        print(dumps({"rows": n_rows, "columns": described.to_dict("index")}))
        return
    listing = Table(box=None, pad_edge=False)
    for heading in ("column", "kind", "missing", "reason", "overrule"):
        listing.add_column(heading, overflow="fold", justify="right" if heading == "missing" else "left")
    for name, kind, missing, *why in described[["kind", "missing", "reason", "overrule"]].itertuples():
        cells = (str(name), kind, f"{missing:,}" if missing else "", *why)
        listing.add_row(*(Text(printable(cell)) for cell in cells), style="dim" if kind == "ignored" else "")
    used = (described["kind"] != "ignored").sum()
    print(printable(f"{table.name}: {n_rows:,} rows; {used:,} of {len(described):,} columns in use"))
    Console().print(listing)


def demo(
    outputs: flags.Outputs,
    rows: Annotated[int, flag("N", "How many customers to generate.", min=1)] = 2000,
    seed: flags.Seed = 0,
    backend: flags.Backend = "auto",
) -> None:
    """Cluster a generated table of customers; needs no file."""
    check_paths(outputs)
    customers, segments = make_customers(rows, seed)
    say(f"Generated {rows:,} customers in segments that the method is not told of.", quiet=outputs.quiet)
    table = Input("generated customers", Origin(), list(customers), batches_of(customers))
    model = _cluster(table, flags.Columns(), flags.Method(seed=seed, backend=backend), outputs)
    if not outputs.quiet:
        agreement = f"{adjusted_rand_score(segments, model.labels_):.2f} (adjusted Rand index; 1 is perfect)"
        say(f"Agreement with the {len(set(segments))} generated segments: {agreement}.")
        say("Now try your own file: gpuclust cluster FILE -o OUT.csv --report OUT.html")


def _cluster(table: Input, columns: flags.Columns, method: flags.Method, outputs: flags.Outputs) -> Clusterer:
    """Fit, write the files, and print the result."""
    check_fits(table, outputs)
    X = batches_of(table.X, table.weights)
    if method.start is None:
        arguments = column_arguments(columns, table.columns, outputs.quiet)
        model = _estimator(method, arguments, not outputs.quiet).fit(X)
    else:
        model = _earlier(method.start, method, columns, not outputs.quiet).refit(X)

    summarise, workbook = not (outputs.json or outputs.quiet), extension_of(outputs.output or "") == ".xlsx"
    if summarise or workbook or outputs.report is not None:
        profile = model.profile(X)
    write_labelled(table, model, model.labels_, outputs, describe_sheets(profile) if workbook else ())
    if outputs.model is not None:
        model.save(outputs.model)
        say(f"Saved the model to {outputs.model}", quiet=outputs.quiet)
    stability = model.stability(X).round(3).tolist() if method.stability else []
    if outputs.report is not None:
        title = f"Clusters in {Path(table.name).name}"
        write_report(outputs.report, model, profile, title=title, stability=stability or True)
        say(f"Wrote the report to {outputs.report}", quiet=outputs.quiet)

    if outputs.json:
        print(dumps(_result(model, table) | ({"stability": stability} if stability else {})))
    elif summarise or stability:
        console = Console(stderr=takes_stdout(outputs), markup=False, emoji=False, highlight=False)
        if summarise:
            print_summary(console, model, profile)
        if scores := ", ".join(f"{cluster}: {score:.2f}" for cluster, score in enumerate(stability)):
            console.print(f"Stability under resampling, from 0 to 1: {scores}")
    return model


def _estimator(method: flags.Method, arguments: dict[str, Any], progress: bool) -> Clusterer:
    asked = {name: getattr(method, name) for name in ("k_min", "k_max", "criterion", "dissimilarity")}
    arguments = arguments | {name: value for name, value in asked.items() if value is not None}
    arguments |= {"backend": method.backend, "random_state": method.seed, "progress": progress}
    if method.preset or method.k is None or method.dissimilarity is None:
        if method.k is not None:  # the search's own level
            arguments["k_min"] = arguments["k_max"] = checks.cluster_count("n_clusters", method.k)
        return (PlainAuto.liang2012 if method.preset else PlainAuto)(**arguments)
    name = checks.one_of("dissimilarity", method.dissimilarity, DISSIMILARITIES)
    kind = PlainPrototypes if DISSIMILARITIES[name].mixed else PlainModes
    return kind(method.k, auto_ignore=True, **arguments)  # --k must not change which columns are used


def _earlier(path: str, method: flags.Method, columns: flags.Columns, progress: bool) -> Clusterer:
    free = ("start", "stability", "seed", "backend", "row_weight")
    given = [name for name, value in (vars(method) | vars(columns)).items() if value and name not in free]
    if given:
        flag = f"--{given[0].replace('_', '-')}"
        raise InputError(f"--from keeps the model's columns, method and k; leave out {flag}.")
    model = load_plain(path)
    model.backend, model.progress = method.backend, progress
    return model


def _result(model: Clusterer, table: Input) -> dict[str, Any]:
    """What `--json` prints. Without a search for k there is no verdict."""
    return {
        "n_clusters": int(model.n_clusters_),
        **{name: getattr(model, f"{name}_", None) for name in ("verdict", "reason", "runner_up")},
        "rows": table.n_rows,
        "sizes": sizes(model.labels_, model.n_clusters_),
        "inertia": float(model.inertia_),
        "backend": model.backend_,
        "columns": model.columns_["kind"].to_dict(),
        **named(model),
        **({"outcomes": records(model.outcomes_.set_index("outcome"))} if Model.of(model).outcomes else {}),
    }
