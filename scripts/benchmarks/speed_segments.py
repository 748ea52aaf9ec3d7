"""Speed cases for what an analyst does with a fitted model, beside pandas doing the same.

pandas has no model, so it gets its labels from ours, and is charged for them only where ours are too.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from gpuclust import AutoKPrototypes, datasets
from gpuclust.data import batches_of
from gpuclust.model.drift import drift_warnings
from gpuclust.model.fitted import Model
from gpuclust.model.measuring import find_questions, with_outcomes
from gpuclust.report import Profile
from gpuclust.report.labelled import cluster_columns
from gpuclust.report.workbook import describe_sheets
from gpuclust.table.histograms import histograms_of
from gpuclust.table.options import ColumnOptions
from scripts.benchmarks.speed_fits import Setup
from scripts.benchmarks.timing import Line, timed

ID, NUMBERS = "customer_id", ["age", "income", "visits_per_month", "basket_value", "joined"]
CATEGORIES = ["region", "channel", "plan", "newsletter"]


def segments(setup: Setup, rows: int) -> Iterator[Line]:
    old, new = datasets.make_customer_months(setup.rows(rows))
    old["revenue"] = 12 * old["basket_value"]
    fitted = AutoKPrototypes(outcome=["churned", "revenue"], k_max=8).fit(old.head(20_000))
    model, labels = Model.of(fitted), fitted.predict(old)

    def line(work: str, ours: Callable[[], object], theirs: Callable[[], object]) -> Line:
        return Line(f"{work}, {len(old):,} rows", timed(ours), "pandas", timed(theirs, warm=False), 1)

    def outcomes(name: str) -> pd.DataFrame:
        batches = batches_of(old)
        questions = find_questions(batches, model.schema, ColumnOptions(outcome=name))
        return with_outcomes(model, batches, questions, labels).outcome_table()

    yield line(
        "An outcome's rate", partial(outcomes, "churned"), lambda: _outcome(old["churned"] == "yes", labels)
    )
    yield line("An outcome's mean", partial(outcomes, "revenue"), lambda: _outcome(old["revenue"], labels))

    names = {cluster: f"Segment {cluster}" for cluster in range(model.k)}
    yield line(
        "`rename`, and a column of names",
        lambda: cluster_columns(labels, list(Model.of(copy.copy(fitted).rename(names)).names.values())),
        lambda: pd.Series(labels).map(names),
    )
    yield line(
        "The workbook's sheets",
        lambda: describe_sheets(Profile.of(model, old)),
        partial(_sheets, old, labels),
    )
    yield line(
        "The alternatives", lambda: Profile.of(model, old).alternatives, partial(_alternatives, fitted, old)
    )

    def compare(id: str | None) -> object:
        found = fitted.compare(old, new, id)
        return found.sizes, found.drift, found.moves, found.movers, found.warnings

    for id in (None, ID):
        yield line(
            f"`compare`{' with an ID' * bool(id)}",
            partial(compare, id),
            partial(_compare, fitted, old, new, id),
        )

    schema, (rows, notes) = model.schema, model.schema.encode(new)
    count = partial(histograms_of, rows, schema.numeric, schema.categorical, notes.columns, np)
    yield line(
        "`predict`'s test for drift",
        lambda: drift_warnings(schema, model.baseline, replace(notes, histograms=count())),
        partial(_drift, old.head(2000), new),
    )


def refitting(setup: Setup, rows: int) -> Iterator[Line]:
    """Beside pandas' encoding and scikit-learn's k-means from the earlier centres."""
    old, new = datasets.make_customer_months(setup.rows(rows))
    fitted = AutoKPrototypes(use=NUMBERS + CATEGORIES).fit(old)
    k, start = fitted.n_clusters_ + 1, _encoded(old, old).groupby(fitted.labels_).mean()
    level = _encoded(old, old).groupby(fitted.at(k).predict(old)).mean()
    for work, ours, table, centres in (
        ("`refit`", lambda: copy.copy(fitted).refit(new), new, start),
        ("`at(k, X)`", lambda: fitted.at(k, old), old, level),
    ):
        theirs = partial(_k_means, table, old, centres)
        yield Line(f"{work}, {len(table):,} rows", timed(ours), "pandas, KMeans", timed(theirs), 1)


def _encoded(table: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    numbers, some = (
        each[NUMBERS].astype({"joined": "int64"}).astype(float) for each in (table, fitted[:5000])
    )
    return (
        ((numbers - some.mean()) / some.std()).fillna(0).join(pd.get_dummies(table[CATEGORIES], dtype=float))
    )


def _k_means(table: pd.DataFrame, fitted: pd.DataFrame, centres: pd.DataFrame) -> object:
    columns = _encoded(table, fitted).reindex(columns=centres.columns, fill_value=0)
    return KMeans(len(centres), init=centres.to_numpy(), n_init=1).fit(columns.to_numpy())


def _outcome(values: pd.Series, labels: np.ndarray) -> pd.DataFrame:
    found = values.groupby(labels).agg(["count", "mean", "std"])
    half = 1.96 * found["std"] / np.sqrt(found["count"])
    return found.assign(
        low=found["mean"] - half, high=found["mean"] + half, lift=found["mean"] / values.mean()
    )


def _sheets(table: pd.DataFrame, labels: np.ndarray) -> object:
    columns = pd.get_dummies(table[NUMBERS + CATEGORIES].astype({"joined": "int64"}), dtype=float).astype(
        float
    )
    means = columns.groupby(labels).mean()
    effects = (means - columns.mean()) / columns.std()
    shades = effects.T.map(lambda effect: "#3a8cc4" if effect > 0.5 else "#e08214" if effect < -0.5 else None)
    traits = [
        [
            f"{name}: {means.loc[cluster, name]:.3g} vs {columns[name].mean():.3g}"
            for name in own.abs().nlargest(5).index
        ]
        for cluster, own in effects.iterrows()
    ]
    outcomes = [_outcome(values, labels) for values in (table["churned"] == "yes", table["revenue"])]
    summary = pd.concat([pd.Series(labels).value_counts(), *outcomes], axis=1).assign(traits=traits)
    return summary, means.T, shades, pd.concat([table.dtypes, table.isna().sum()], axis=1)


def _alternatives(fitted: AutoKPrototypes, table: pd.DataFrame) -> object:
    ks = [k for k in fitted.path_.index if abs(k - fitted.n_clusters_) <= 2]
    labels = [fitted.at(k).predict(table) for k in ks]
    means = [table[NUMBERS].groupby(each).mean() for each in labels]
    return means, [pd.crosstab(fewer, more) for fewer, more in pairwise(labels)]


def _drift(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    lines = {}
    for name in NUMBERS + CATEGORIES:
        cells = [old[name], new[name]]
        if name in NUMBERS:
            cells = [each.astype("int64" if name == "joined" else float) for each in cells]
            edges = [-np.inf, *cells[0].quantile(np.arange(1, 10) / 10).unique(), np.inf]
            cells = [pd.cut(each, edges, labels=False) for each in cells]
        shares = pd.concat([each.value_counts(normalize=True, dropna=False) for each in cells], axis=1)
        before, after = shares.fillna(1e-4).to_numpy().T
        lines[name] = (
            ((after - before) * np.log(after / before)).sum(),
            *(each.isna().mean() for each in cells),
        )
    return pd.DataFrame(lines).T


def _compare(fitted: AutoKPrototypes, old: pd.DataFrame, new: pd.DataFrame, id: str | None) -> object:
    before, after = (X[[ID]].assign(cluster=fitted.predict(X)) for X in (old, new))
    found = [before["cluster"].value_counts(), after["cluster"].value_counts(), _drift(old, new)]
    if id:
        both = before.merge(after, "outer", id).fillna({"cluster_x": -1, "cluster_y": -1})
        found += [both.groupby(["cluster_x", "cluster_y"]).size(), both.query("cluster_x != cluster_y")]
    return found
