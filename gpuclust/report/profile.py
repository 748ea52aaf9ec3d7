"""What sets each cluster apart, in the user's own columns, units and labels."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.backends.contract import Backend
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.data import fit_rows
from gpuclust.errors import InputError
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.report import text
from gpuclust.report.contrasts import (
    Contrast,
    NumberContrast,
    categories_frame,
    find_contrasts,
    name_of,
    numbers_frame,
)
from gpuclust.report.naming import find_traits, name_clusters
from gpuclust.report.variation import decisive_note, find_drivers
from gpuclust.table.frames import Table, as_table
from gpuclust.table.kinds import CHOSEN, NEAR_COPY
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Column

if TYPE_CHECKING:
    from gpuclust.estimators.base import Clusterer
    from gpuclust.estimators.model import Model

LEAST_ROWS = 1_000
MOST_ROWS = 100_000
MOST_CELLS = 4_000_000
MOST_COMPARISONS = 100_000_000  # of a cell with a prototype
PREVIEW_ROWS = 2_000


class Preview(NamedTuple):
    """As many encoded rows as a map has room for, and their clusters."""

    rows: Rows
    labels: NDArray[np.int32]


@dataclass(frozen=True)
class LabelledRows:
    """Rows on the host.

    Attributes
    ----------
    index : each row's label in the user's DataFrame, or its position in another table.
    places : where `table` has each of the model's columns. It may lack the ignored ones.
    labels : each row's cluster, by its public number.
    costs : each row's dissimilarity to that cluster.
    """

    table: Table
    index: pd.Index
    places: dict[Hashable, int]
    rows: Rows
    labels: NDArray[np.int32]
    costs: NDArray[np.float32]

    def preview(self) -> Preview:
        positions = sample_positions(len(self.rows), PREVIEW_ROWS, derive_seed(0, "map"))
        return Preview(self.rows[positions], self.labels[positions])


def label_some_rows(model: "Model", X: Any) -> LabelledRows:
    """All of X if it is small, else the same evenly spread rows every time."""
    table = as_table(X)
    if not table.n_rows:
        raise InputError("the table has no rows")
    cells = min(MOST_CELLS, MOST_COMPARISONS // model.solution.k)
    size = min(MOST_ROWS, max(LEAST_ROWS, cells // len(table.names)))
    positions = sample_positions(table.n_rows, size, derive_seed(0, "report"))
    by_pandas = isinstance(X, pd.DataFrame)
    index = X.index[positions] if by_pandas else pd.Index(positions)
    if len(positions) < table.n_rows:
        # Indexing the frame first spares reading every Python object in it.
        table = as_table(X.iloc[positions]) if by_pandas else table.take(positions, [True] * len(table.names))
    table = table.on_host()
    rows = model.schema.encode(table).rows
    nearest, costs = Backend().nearest(rows, model.costs())
    return LabelledRows(table, index, model.schema.locate(table), rows, model.numbering[nearest], costs)


SHOWN_CLUSTERS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A description of each cluster of a fitted model.

    Attributes
    ----------
    clusters : by cluster: "name", "size" (rows, or their weight) and "share".
    traits : a line for each trait, strongest first within a cluster's used and ignored columns:
        "cluster", "column", "used", "level", "value", "overall", "effect", "label" and "evidence".
    typical : by cluster: the row nearest its prototype or, without the table, the prototype.
    typical_index : by cluster: that row's label in a DataFrame, else its position. None for a prototype.
    drivers : by used column, strongest first: its "share" of what separates the clusters, how much of its
        own variation they have "explained", and its "weight" in the model.
    decisive, clipping : a sentence if one or two columns decide the clusters, and if rows were clipped.
    n_rows, clipped_rows : of the fit. A row is clipped if one of its numbers was.
    rows_read : how many rows of the table were looked at; 0 without it.
    contrasts, preview : what the tables and plots are drawn from.
    """

    clusters: pd.DataFrame
    traits: pd.DataFrame
    typical: pd.DataFrame
    typical_index: pd.Series
    drivers: pd.DataFrame
    decisive: str | None
    clipping: str | None
    n_rows: int
    clipped_rows: int
    rows_read: int
    contrasts: list[Contrast]
    preview: Preview | None

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """By "cluster" and "column": "used", "mean", "overall", "q1", "median", "q3" and "effect"."""
        return numbers_frame(self.contrasts)

    @cached_property
    def categories(self) -> pd.DataFrame:
        """By "cluster", "column" and each "level" that occurs there: "used", "share" and "overall"."""
        return categories_frame(self.contrasts)

    @property
    def weighted(self) -> bool:
        """Whether sizes are sums of row weights."""
        return not np.isclose(
            self.clusters["size"].sum(), self.n_rows, rtol=1e-9, atol=len(self.clusters) / 2
        )

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.decisive, self.clipping) if note]

    def leading(self, count: int) -> list[Contrast]:
        """The contrasts of the columns that drive the clusters most."""
        by_name = {each.column.name: each for each in self.contrasts}
        return [by_name[name] for name in self.drivers.index[: max(count, 1)]]

    def traits_of(self, cluster: int, used: bool = True) -> list[tuple[str, str]]:
        """The label and the evidence of each trait of a cluster."""
        own = self.traits[(self.traits["cluster"] == cluster) & (self.traits["used"] == used)]
        return list(zip(own["label"], own["evidence"], strict=True))

    def __repr__(self) -> str:
        lines = []
        for cluster, name, size, share in self.clusters.head(SHOWN_CLUSTERS).itertuples():
            lines.append(f"Cluster {cluster}: {name} ({text.amount(size)}, {text.percent(share)})")
            lines += [f"    {label} ({evidence})" for label, evidence in self.traits_of(cluster)[:3]]
            lines += [f"    also {label} ({evidence})" for label, evidence in self.traits_of(cluster, False)]
        return "\n".join([*lines, *self._closing()])

    def _repr_html_(self) -> str:
        from html import escape

        shown = self.clusters.head(SHOWN_CLUSTERS)
        traits = [self.traits_of(at)[:3] + self.traits_of(at, False) for at in shown.index]
        table = shown.assign(
            name=[escape(name) for name in shown["name"]],
            size=shown["size"].map(text.amount),
            share=shown["share"].map(text.percent),
            traits=["<br>".join(escape(f"{label} ({why})") for label, why in own) for own in traits],
        )
        with pd.option_context("display.max_colwidth", None):
            # These classes keep a notebook from typesetting what lies between two dollar signs.
            page = table.to_html(escape=False) + "".join(f"<p>{escape(line)}</p>" for line in self._closing())
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'

    def _closing(self) -> list[str]:
        hidden = len(self.clusters) - SHOWN_CLUSTERS
        return [*([f"... and {hidden:,} more in .clusters"] if hidden > 0 else []), *self.notes]


def build_profile(estimator: "Clusterer", X: Any = None) -> Profile:
    """Describe the clusters of a fitted estimator.

    Parameters
    ----------
    X : the table that it was fitted to, or a sample of that, optional
        Adds unclipped means, quartiles, real typical rows, and traits in ignored columns. Sizes always
        come from the model.
    """
    model = estimator._fitted
    clusters = model.solution.clusters[model.order]
    contrasts = find_contrasts(model.schema, clusters, used=True)
    drivers = find_drivers(model)
    typical, where = model.centres(), [None] * clusters.k
    sample = None if X is None else label_some_rows(model, X)
    if sample is not None:
        options = ColumnOptions(decimal=estimator.decimal, date_format=estimator.date_format)
        contrasts = _measured(contrasts + _describing(model, sample, options), sample, clusters.k)
        typical, where = _typical_rows(model, sample, contrasts, typical)

    # A column without weight made no cluster, however much the clusters differ in it.
    weights = drivers["weight"].to_dict()
    telling = [each for each in contrasts if weights.get(each.column.name, 1)]
    traits = find_traits(telling, clusters.k)
    index = pd.RangeIndex(clusters.k, name="cluster")
    sizes = clusters.weights
    if (sizes % 1 == 0).all() and sizes.sum() < 2**53:
        sizes = sizes.astype(np.int64)
    return Profile(
        clusters=pd.DataFrame(
            {"name": name_clusters(traits, telling), "size": sizes, "share": sizes / sizes.sum()}, index
        ),
        traits=pd.DataFrame(
            [
                (cluster, contrast.column.name, contrast.used, *trait[:-1])
                for cluster, own in enumerate(traits)
                for contrast, trait in own
            ],
            columns=["cluster", "column", "used", "level", "value", "overall", "effect", "label", "evidence"],
            dtype=object,
        ).astype({"cluster": np.int64, "used": bool, "effect": np.float64}),
        typical=typical.set_axis(index),
        typical_index=pd.Series(where, index, object, name="row"),
        drivers=drivers,
        decisive=decisive_note(model, drivers),
        clipping=_clipping(model),
        n_rows=model.n_rows,
        clipped_rows=model.clipped_rows,
        rows_read=len(sample.rows) if sample else 0,
        contrasts=contrasts,
        preview=sample.preview() if sample else None,
    )


def _clipping(model: "Model") -> str | None:
    columns = sorted((each for each in model.schema.used if each.clipped), key=lambda each: -each.clipped)
    if not columns:
        return None
    names = [text.shortened(name_of(column), 30) for column in columns[:2]]
    where = text.joined(names + [f"{len(columns) - 2:,} more"] * (len(columns) > 2))
    return f"Clipped extreme values in {text.counted(model.clipped_rows, 'row')} ({where})."


def _describing(model: "Model", sample: LabelledRows, options: ColumnOptions) -> list[Contrast]:
    """Contrasts of the ignored columns that say something of a row, rather than name it."""
    table, contrasts = sample.table, []
    for column in filter(_may_describe, model.schema.columns):
        if (place := sample.places.get(column.name)) is None:
            continue
        try:
            alone = Table(
                [table[place]].__getitem__, (table.n_rows, 1), [column.name], separator=table.separator
            )
            schema, layout, rows, _ = fit_rows(alone, options)
        except InputError:  # an ID, free text, or cells that can be read in two ways
            continue
        if layout.n_levels != 1 and layout.n_levels <= max(2, table.n_rows / 2):
            tally = Backend().accumulate(rows, sample.labels, model.solution.k, layout)
            contrasts += find_contrasts(schema, Statistics.of_tally(tally, Columns(layout)), used=False)
    return contrasts


def _may_describe(column: Column) -> bool:
    return column.kind == "ignored" and column.reason.startswith((CHOSEN, NEAR_COPY))


def _measured(contrasts: list[Contrast], sample: LabelledRows, k: int) -> list[Contrast]:
    members = np.split(np.argsort(sample.labels), np.cumsum(np.bincount(sample.labels, minlength=k))[:-1])
    table = sample.table
    return [
        each.measured(table[sample.places[each.column.name]], members)
        if isinstance(each, NumberContrast)
        else each
        for each in contrasts
    ]


def _typical_rows(
    model: "Model", sample: LabelledRows, contrasts: list[Contrast], prototypes: pd.DataFrame
) -> tuple[pd.DataFrame, list[Any]]:
    """The nearest row to each prototype. A cluster that the sample missed keeps its prototype."""
    # A missing cell costs nothing, which must not make its row the most typical.
    gaps = np.isnan(sample.rows.numbers).sum(axis=1)
    gaps += (sample.rows.codes == model.measure.columns.layout.n_levels).sum(axis=1)
    order = np.lexsort((sample.costs, gaps, sample.labels))
    found, first = np.unique(sample.labels[order], return_index=True)
    rows, table, k = order[first], sample.table, len(prototypes)
    by_name, values = {each.column.name: each for each in contrasts}, {}
    for name in filter(by_name.__contains__, model.schema.names):
        contrast, cells = by_name[name], table[sample.places[name]]
        own = prototypes[name].tolist() if contrast.used else [None] * k
        for cluster, value in zip(found, contrast.values_at(cells, rows), strict=True):
            own[cluster] = value
        values[name] = own
    typical = pd.DataFrame(dict(enumerate(values.values())))
    where = dict(zip(found.tolist(), sample.index[rows], strict=True))
    typical.columns = pd.Index(list(values), tupleize_cols=False)
    return typical, [where.get(cluster) for cluster in range(k)]
