"""What sets each cluster apart, in the user's own columns, units and labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuclust.core.statistics import ratio
from gpuclust.model.fitted import Model
from gpuclust.report import text
from gpuclust.report.alternatives import Alternative, alternatives_frame, find_alternatives
from gpuclust.report.contrasts import LevelContrast, NumberContrast, find_contrasts
from gpuclust.report.naming import Traits, describe_clusters, find_traits, varied
from gpuclust.report.rows import LabelledRows
from gpuclust.report.traits import Contrast, OutcomeView, name_of, title_of
from gpuclust.report.variation import Variation
from gpuclust.table.columns import Column
from gpuclust.table.kinds import CHOSEN, FOR_MISSING

SHOWN_CLUSTERS = 40
DECISIVE = (0.8, 0.9)  # the shares at which one column, or two, decide the clusters
NEGLIGIBLE = 0.02  # of the strongest column's share

_VERDICTS = {"distinct": "distinct groups", "continuum": "slices of a continuum", "none": "no structure"}


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A description of each cluster, as ``model.profile(X)`` gives it. Each part is made when first read.

    Attributes
    ----------
    clusters : DataFrame by cluster
        "name" (your own, or else a description), "size" (rows, or their weight) and "share".
    traits : DataFrame
        A line for each trait, strongest first within a cluster's used and ignored columns: "cluster",
        "column", "used", "level", "value", "overall", "effect", "label" and "evidence".
    numbers : DataFrame
        By "cluster" and "column": "used", "mean", "overall", "q1", "median", "q3", "effect" and "present",
        the rows that have a value.
    categories : DataFrame
        By "cluster", "column" and each "level" that occurs there: "used", "share" and "overall".
    outcomes : DataFrame
        The model's `outcomes_`.
    typical : DataFrame by cluster
        The row nearest its prototype or, without the table, the prototype.
    typical_index : Series by cluster
        That row's label in a DataFrame, else its position. None for a prototype.
    drivers : DataFrame by used column, strongest first
        How much of its own variation the clusters have "explained", its "share" of all that they
        explain, and the "weight" that you gave it.
    explained : float
        The mean of ``drivers["explained"]``, with those weights.
    alternatives : DataFrame by k
        The answer and its neighbours: what each has "explained", its "gain" over the one before, the
        cluster of that one which it "splits", the two it goes "into", what they "differ in", and the share
        of rows "reshuffled" among other clusters. Empty if k was given.
    decisive, clipping, missing_codes : str or None
        A sentence if one or two columns decide the clusters, if rows were clipped, and if values such as
        -999 were read as missing.
    n_rows, clipped_rows : int
        Of the fit. A row is clipped if one of its numbers was.
    rows_read : int
        How many rows of the table were looked at; 0 without it.

    Examples
    --------
    >>> import gpuclust
    >>> table, _ = gpuclust.datasets.make_customers()
    >>> profile = gpuclust.KPrototypes(4).fit(table).profile(table)
    >>> profile.clusters["share"].round(1).tolist()
    [0.3, 0.3, 0.2, 0.2]
    >>> profile.drivers.index[-1]
    'region'
    """

    model: Model
    sample: LabelledRows | None = None

    @classmethod
    def of(cls, model: Any, X: Any = None, sample_weight: Any = None) -> Self:
        """Of a fitted estimator or its `Model`. `X` is a table, a profile that was made with one, or None."""
        model = Model.of(model)
        if isinstance(X, cls):  # the clusters may have been renamed since
            return X if X.model is model else cls(model, X.sample and X.sample.under(model))
        return cls(model, None if X is None else LabelledRows.of(model, X, sample_weight))

    @cached_property
    def clusters(self) -> pd.DataFrame:
        sizes = self.model.clusters.weights
        if (sizes % 1 == 0).all() and sizes.sum() < 2**53:
            sizes = sizes.astype(np.int64)
        return pd.DataFrame({"name": self.names, "size": sizes, "share": sizes / sizes.sum()}, self._index)

    @cached_property
    def traits(self) -> pd.DataFrame:
        lines = [
            (cluster, contrast.column.name, contrast.used, *trait[:-1])
            for cluster, own in enumerate(self._traits)
            for contrast, trait in own
        ]
        fields = ["cluster", "column", "used", "level", "value", "overall", "effect", "label", "evidence"]
        return pd.DataFrame(lines, None, fields, object).astype(
            {"cluster": int, "used": bool, "effect": float}
        )

    @cached_property
    def numbers(self) -> pd.DataFrame:
        lines = []
        for each in self.contrasts:
            if isinstance(each, NumberContrast):
                means, *quartiles = map(each.in_own_type, (each.means, *each.quartiles.T))
                own = zip(means, *quartiles, each.effects, each.present, strict=False)
                lines += [
                    (at, each.column.name, each.used, mean, means[-1], *rest)
                    for at, (mean, *rest) in enumerate(own)
                ]
        fields = ["cluster", "column", "used", "mean", "overall", "q1", "median", "q3", "effect", "present"]
        return pd.DataFrame(lines, columns=fields)

    @cached_property
    def categories(self) -> pd.DataFrame:
        lines = [
            (at, each.column.name, each.used, each.labels[level], *each.shares[[at, -1], level].tolist())
            for each in self.contrasts
            if isinstance(each, LevelContrast)
            for at, level in np.argwhere(each.counts[:-1] > 0).tolist()
        ]
        return pd.DataFrame(lines, columns=["cluster", "column", "used", "level", "share", "overall"])

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.model.outcome_table()

    @cached_property
    def typical(self) -> pd.DataFrame:
        typical = self.model.centres().set_axis(self._index)
        if self.sample is None:
            return typical
        sample, at = self.sample, np.array(list(self._nearest.values()), np.intp)
        rows = sample.rows[at]
        found: dict[Any, Any] = dict(self.model.schema.decode(rows.numbers, rows.codes).items())
        for each in self.contrasts:
            if each.source.parts is None:  # its cells are at hand, and are not rounded
                found[each.column.name] = each.typed(each.column.cells(sample.table, sample.places), at)
        values, places = {}, {name: at for at, name in enumerate(self.model.schema.names)}
        for name in sorted(found, key=lambda name: places.get(name, len(places))):
            values[name] = typical[name].tolist() if name in typical else [None] * self.model.k
            for cluster, value in zip(self._nearest, found[name], strict=True):
                values[name][cluster] = value
        frame = pd.DataFrame(dict(enumerate(values.values())), self._index)
        return frame.set_axis(pd.Index(list(values), tupleize_cols=False), axis=1)

    @cached_property
    def typical_index(self) -> pd.Series:
        found = {cluster: self.sample.index[at] for cluster, at in self._nearest.items() if self.sample}
        return pd.Series([found.get(cluster) for cluster in self._index], self._index, object, name="row")

    @cached_property
    def drivers(self) -> pd.DataFrame:
        variation = self.variation
        between, total = map(variation.by_column, (variation.between(self.model.clusters), variation.total))
        explained, weights = ratio(np, between, total), variation.given
        share = ratio(np, explained * weights, explained @ weights)
        names = pd.Index([title_of(each) for each in variation.columns], name="column", tupleize_cols=False)
        frame = pd.DataFrame({"share": share, "explained": explained, "weight": weights}, names)
        return frame.sort_values("share", ascending=False, kind="stable")

    @cached_property
    def explained(self) -> float:
        return self.variation.explained(self.model.clusters)

    @cached_property
    def alternatives(self) -> pd.DataFrame:
        return alternatives_frame(self.answers)

    @cached_property
    def decisive(self) -> str | None:
        names, shares = self.drivers.index, self.drivers["share"].tolist()
        for count, least in enumerate(DECISIVE, 1):
            if len(names) > count and (share := sum(shares[:count])) >= least:
                deciding = text.joined([text.column_name(name, 40) for name in names[:count]])
                return (
                    f"{('One column decides', 'Two columns decide')[count - 1]} these clusters: {deciding} "
                    f"{('makes', 'make')[count - 1]} {text.percent(share)} of the difference between them."
                )
        return None

    @property
    def clipping(self) -> str | None:
        clipped = sorted((each for each in self.model.schema.used if each.clipped), key=lambda c: -c.clipped)
        names = [name_of(each, 30) for each in clipped[:2]] + [f"{len(clipped) - 2:,} more"] * (
            len(clipped) > 2
        )
        rows = text.counted(self.clipped_rows, "row")
        return f"Clipped extreme values in {rows} ({text.joined(names)})." if clipped else None

    @property
    def missing_codes(self) -> str | None:
        coded = [each for each in self.model.schema.used if FOR_MISSING in each.reason]
        formats = [each.format or (each.levels and each.levels.format) for each in coded]
        codes = list(dict.fromkeys(str(code) for each in formats if each for code in each.missing_values))
        names = [name_of(each, 30) for each in coded[:2]] + [f"{len(coded) - 2:,} more"] * (len(coded) > 2)
        return (
            f"Read {text.printable(text.joined(codes[:4]))} as missing ({text.joined(names)})."
            if coded
            else None
        )

    @property
    def n_rows(self) -> int:
        return self.model.n_rows

    @property
    def clipped_rows(self) -> int:
        return self.model.clipped_rows

    @property
    def rows_read(self) -> int:
        return len(self.sample.rows) if self.sample else 0

    # What the terminal, the page, the plots and the workbook share.

    @cached_property
    def contrasts(self) -> list[Contrast]:
        model = self.model
        return self.sample.contrasts(model) if self.sample else find_contrasts(model.schema, model.clusters)

    @cached_property
    def variation(self) -> Variation:
        return Variation(self.model.schema, self.model.clusters.total())

    @cached_property
    def answers(self) -> list[Alternative]:
        return find_alternatives(self.model, self.variation, self.sample)

    @cached_property
    def outcome_views(self) -> list[OutcomeView]:
        return [OutcomeView(each, each.estimate(self.model.order)) for each in self.model.outcomes]

    @cached_property
    def descriptions(self) -> list[str]:
        """From the model alone, so that they are the same with the table and without."""
        return (
            Profile(self.model).descriptions
            if self.sample
            else describe_clusters(self._traits, self._telling)
        )

    @cached_property
    def names(self) -> list[str]:
        own = dict(self.model.names)
        return [own.get(cluster) or self.descriptions[cluster] for cluster in range(self.model.k)]

    @property
    def headline(self) -> str:
        return f"{text.counted(self.model.k, 'cluster')} in {text.counted(self.n_rows, 'row')}"

    @property
    def verdict(self) -> str | None:
        return _VERDICTS[self.model.choice.verdict] if self.model.choice else None

    @property
    def reason(self) -> str:
        told = "The number of clusters was set beforehand, and not tested against the data."
        return text.printable(self.model.choice.reason) if self.model.choice else told

    @property
    def runner_up(self) -> int | None:
        return self.model.choice.runner_up if self.model.choice else None

    @property
    def ignored(self) -> list[tuple[str, str]]:
        """Each column that was left out, and why."""
        columns = self.model.schema.columns
        return [(name_of(each), self.reason_for(each)) for each in columns if each.kind == "ignored"]

    @property
    def explanation(self) -> str:
        """What `explained` is, and what it measures."""
        columns, share = self.variation.columns, text.percent(self.explained)
        sentence = f"Knowing a row's cluster accounts for {share} of the variation in "
        if len(columns) > 1:
            equal = len({each.weight for each in columns}) == 1
            sentence += f"a column, on average over all {len(columns):,}" + " with your weights" * (not equal)
        else:
            sentence += "the one column in use"
        bent = [each for each in self.model.schema.numeric if each.scaler and each.scaler.knee]
        return f"{sentence}{' (skewed amounts are measured by ratios)' * bool(bent)}."

    @property
    def weighted(self) -> bool:
        """Whether sizes are sums of row weights."""
        return not np.isclose(
            self.model.clusters.weights.sum(),
            self.n_rows - self.model.blank_rows,
            rtol=1e-9,
            atol=self.model.k / 2,
        )

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.decisive, self.clipping, self.missing_codes, self.unlabelled) if note]

    @property
    def unlabelled(self) -> str | None:
        rows = self.model.blank_rows
        return (
            f"No cluster for {text.counted(rows, 'row')} without a value in any used column."
            if rows
            else None
        )

    @cached_property
    def ranked(self) -> list[Contrast]:
        """The contrasts of the used columns, first those that drive the clusters most."""
        used = (each for each in self.contrasts if each.used)
        return [each for each, _ in self.variation.ranked(used, self.model.clusters)]

    def leading(self, count: int) -> list[Contrast]:
        return varied(self.ranked, max(count, 1))

    def reason_for(self, column: Column) -> str:
        if any(outcome.column == column.name for outcome in self.model.outcomes):
            return "an outcome"
        return "as asked" if column.reason == CHOSEN else text.printable(column.reason)

    def main_drivers(self, most: int) -> list[tuple[str, float, float]]:
        """The columns that matter most: each one's name, share and explained variation."""
        drivers = self.drivers.head(most)
        return [
            (text.column_name(name), share, explained)
            for name, share, explained, _ in drivers.itertuples()
            if share > NEGLIGIBLE * drivers["share"].max()
        ]

    def traits_of(self, cluster: int, used: bool = True) -> list[tuple[str, str]]:
        """The label and the evidence of each trait of a cluster."""
        return [(trait.label, trait.evidence) for each, trait in self._traits[cluster] if each.used == used]

    def outcomes_of(self, cluster: int) -> list[tuple[str, str]]:
        """The same for each outcome."""
        return [view.trait(cluster) for view in self.outcome_views]

    def __repr__(self) -> str:
        lines = []
        for cluster, name, size, share in self.clusters.head(SHOWN_CLUSTERS).itertuples():
            lines.append(f"Cluster {cluster}: {name} ({text.amount(size)}, {text.percent(share)})")
            lines += [f"    {line}" for line in self._lines(cluster)]
        return "\n".join([*lines, *self._closing()])

    def _repr_html_(self) -> str:
        shown = self.clusters.head(SHOWN_CLUSTERS)
        table = shown.assign(
            name=[escape(name) for name in shown["name"]],
            size=shown["size"].map(text.amount),
            share=shown["share"].map(text.percent),
            traits=["<br>".join(map(escape, self._lines(cluster))) for cluster in shown.index],
        )
        with pd.option_context("display.max_colwidth", None):
            page = table.to_html(escape=False) + "".join(f"<p>{escape(line)}</p>" for line in self._closing())
        # These classes keep a notebook from typesetting what lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'

    def _lines(self, cluster: int) -> Iterator[str]:
        yield from (
            f"{label} ({why})" for label, why in self.traits_of(cluster)[:3] + self.outcomes_of(cluster)
        )
        yield from (f"also {label} ({why})" for label, why in self.traits_of(cluster, used=False))

    def _closing(self) -> list[str]:
        hidden = self.model.k - SHOWN_CLUSTERS
        return [*([f"... and {hidden:,} more in .clusters"] if hidden > 0 else []), *self.notes]

    @property
    def _index(self) -> pd.RangeIndex:
        return pd.RangeIndex(self.model.k, name="cluster")

    @cached_property
    def _telling(self) -> list[Contrast]:
        """A column without weight made no cluster, however much the clusters differ in it."""
        return [each for each in self.contrasts if each.source.weight]

    @cached_property
    def _traits(self) -> list[Traits]:
        return find_traits(self._telling, self.model.k)

    @cached_property
    def _nearest(self) -> dict[int, int]:
        return self.sample.nearest(self.model) if self.sample else {}
