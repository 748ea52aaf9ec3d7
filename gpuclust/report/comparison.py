"""Two tables under one model: the clusters' sizes, each column's drift, and who moved where."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.data import batches_of
from gpuclust.data.batches import Batch
from gpuclust.errors import Argument, InputError
from gpuclust.model.drift import Drift, measure_drift, size_warnings
from gpuclust.model.fitted import Model
from gpuclust.report import text
from gpuclust.report.profile import Profile
from gpuclust.report.traits import SHORT, show_level
from gpuclust.table.encoding import Notes
from gpuclust.table.frames import Table
from gpuclust.table.histograms import BINS, Histograms, count_values, cuts_at, some_rows
from gpuclust.table.levels import UNSEEN
from gpuclust.table.options import listed
from gpuclust.table.values import Floats, Labels, in_one_piece, spell_all

SAMPLE_ROWS = 50_000  # of each table, for the PSI and the medians
MOST_NEW_LEVELS = 5
SHOWN_LINES = 20  # of clusters, and of columns
SHOWN_MOVES = 5
JOINED, LEFT, NO_CLUSTER = "joined", "left", "no cluster"


class _Part(NamedTuple):
    """What is kept of one batch. `sizes` starts with the rows that have no cluster."""

    sizes: NDArray[np.int64]
    gaps: Floats
    sample: Rows
    new_levels: Counter[tuple[Hashable, str]]
    ids: Any
    labels: NDArray[np.int32] | None


class _Side(NamedTuple):
    """A table's batches together. `ordered` has a line of sorted numbers for each feature, NaN last."""

    sizes: NDArray[np.int64]
    gaps: Floats
    sample: Rows
    new_levels: Counter[tuple[Hashable, str]]
    ordered: NDArray[np.float32]

    def quantiles(self, fractions: Any) -> Floats:
        last = (np.count_nonzero(~np.isnan(self.ordered), axis=1) - 1).clip(min=0)
        return np.take_along_axis(self.ordered, (last[:, None] * fractions).astype(int), 1).astype(np.float64)

    def histograms(self, cuts: NDArray[np.float32], n_levels: int) -> Histograms:
        values = count_values(self.sample, cuts, n_levels)
        return Histograms(int(self.sizes.sum()), len(self.sample), values, self.gaps)


class _Matches(NamedTuple):
    """The old rows' IDs, and their clusters then and now, where k is "left". `joined` counts by slot."""

    ids: Any
    old: NDArray[np.int32]
    new: NDArray[np.int32]
    joined: NDArray[np.int64]
    blank: int


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What has changed from one table to another, as ``model.compare(old, new)`` gives it. Print it.

    Attributes
    ----------
    sizes : DataFrame by cluster
        "name", the rows in "old" and "new", "old_share" and "new_share". Cluster -1, if there is one,
        holds the rows without a value in any used column.
    drift : DataFrame by column, largest "psi" first
        The population stability index; "old_median" and "new_median"; the shares "old_blank" and
        "new_blank"; the commonest "new_levels", which the model does not know; and the "change" in
        words, where it is both large and more than chance.
    moves : DataFrame or None
        With an ID, how many went from each cluster (the index, which ends in "joined") to each (the
        columns, which end in "left").
    movers : DataFrame or None
        With an ID, those who changed cluster: the ID, "old" and "new".
    warnings : list of str
        A line for each change. Empty if the tables could be two draws from one population.

    Examples
    --------
    >>> import gpuclust
    >>> old, new = gpuclust.datasets.make_customer_months()
    >>> model = gpuclust.KPrototypes(4, outcome="churned").fit(old)
    >>> comparison = model.compare(old, new, id="customer_id")
    >>> comparison.drift["change"].dropna().index.tolist()
    ['plan', 'basket_value']
    >>> int(comparison.moves["left"].sum()) == int((old["churned"] == "yes").sum())
    True
    """

    model: Model
    id: Hashable | None
    _old: _Side
    _new: _Side
    _matches: _Matches | None

    @cached_property
    def sizes(self) -> pd.DataFrame:
        old, new = (each.sizes[self._slots] for each in (self._old, self._new))
        names = [NO_CLUSTER, *Profile(self.model).names]
        columns = {"name": [names[slot] for slot in self._slots], "old": old, "new": new}
        shares = {"old_share": old / old.sum(), "new_share": new / new.sum()}
        return pd.DataFrame(columns | shares, pd.Index(self._slots - 1, name="cluster"))

    @cached_property
    def drift(self) -> pd.DataFrame:
        schema, (psi, changes) = self.model.schema, self._drift
        names = [each.name for each in (*schema.numeric, *schema.categorical)]
        medians = np.hstack([each.quantiles(0.5) for each in (self._old, self._new)])
        decoded = [list(each.decode(own)) for each, own in zip(schema.numeric, medians, strict=True)]
        old, new = zip(*decoded, *[(None, None)] * len(schema.categorical), strict=True)
        columns = {
            "psi": psi,
            "old_median": old,
            "new_median": new,
            "old_blank": self._old.gaps[1] / self._old.sizes.sum(),
            "new_blank": self._new.gaps[1] / self._new.sizes.sum(),
            "new_levels": [self._new_levels.get(name, []) for name in names],
            "change": [changes.get(name) for name in names],
        }
        order = sorted(
            {names[at]: at for at in np.argsort(psi).tolist()}.values(), key=lambda at: (-psi[at], at)
        )
        index = pd.Index([names[at] for at in order], name="column", tupleize_cols=False)
        return pd.DataFrame({field: [values[at] for at in order] for field, values in columns.items()}, index)

    @cached_property
    def moves(self) -> pd.DataFrame | None:
        if (found := self._matches) is None:
            return None
        side = self.model.k + 2
        counts = np.bincount((found.old + 1) * np.intp(side) + found.new + 1, minlength=side**2).reshape(
            side, side
        )
        counts[-1, :-1] = found.joined
        kept, clusters = np.append(self._slots, side - 1), (self._slots - 1).tolist()
        index, columns = (
            pd.Index([*clusters, last], name=name) for last, name in ((JOINED, "old"), (LEFT, "new"))
        )
        return pd.DataFrame(counts[np.ix_(kept, kept)], index, columns)

    @cached_property
    def movers(self) -> pd.DataFrame | None:
        if (found := self._matches) is None:
            return None
        moved = np.flatnonzero((found.old != found.new) & (found.new < self.model.k))
        columns = [found.ids.take(moved).to_pandas(), found.old[moved], found.new[moved]]
        return pd.DataFrame(dict(enumerate(columns))).set_axis([self.id, "old", "new"], axis=1)

    @cached_property
    def warnings(self) -> list[str]:
        lines = []
        for name, change in self._drift.changes.items():
            levels = self._new_levels.get(name)
            lines.append(f"{name!r} has drifted: {change}{f' ({listed(levels)})' if levels else ''}")
        lines += size_warnings(self._old.sizes[1:], self._new.sizes[1:], len(self._drift.psi))
        return list(map(text.printable, lines))

    def summary(self, warnings: bool = True) -> str:
        """The whole comparison on about one screen."""
        old, new = (text.counted(int(each.sizes.sum()), "row") for each in (self._old, self._new))
        top = [f"From {old} to {new}.", *self.warnings[: SHOWN_LINES * warnings]]
        top += ["No column has drifted, and the clusters keep their shares."] * (not self.warnings)
        blocks = [top, self._size_lines(), self._drift_lines(), self._move_lines()]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def __repr__(self) -> str:
        return self.summary()

    @cached_property
    def _slots(self) -> NDArray[np.intp]:
        return np.arange(0 if self._old.sizes[0] or self._new.sizes[0] else 1, self.model.k + 1)

    @cached_property
    def _drift(self) -> Drift:
        schema = self.model.schema
        cuts = cuts_at(np.nan_to_num(self._old.quantiles(np.arange(1, BINS) / BINS)))
        old, new = (each.histograms(cuts, sum(schema.level_counts)) for each in (self._old, self._new))
        return measure_drift(schema, old, new)

    @cached_property
    def _new_levels(self) -> dict[Hashable, list[str]]:
        found: dict[Hashable, list[str]] = {}
        for (name, level), _ in self._new.new_levels.most_common():
            if (name, level) not in self._old.new_levels and len(
                found.setdefault(name, [])
            ) < MOST_NEW_LEVELS:
                found[name].append(level)
        return found

    def _size_lines(self) -> list[str]:
        lines = [
            [
                str(cluster),
                *map(text.amount, (old, new)),
                f"{before:.1%}",
                f"{after:.1%}",
                text.printable(name),
            ]
            for cluster, name, old, new, before, after in self.sizes.head(SHOWN_LINES).itertuples()
        ]
        header = ["Cluster", "Old", "New", "Old share", "New share", "Name"]
        return text.aligned([header, *lines], ">>>>><") + _more(len(self.sizes), "cluster")

    def _drift_lines(self) -> list[str]:
        def median(value: Any) -> str:
            if pd.isna(value):
                return ""
            return text.exactly(value, 5) if isinstance(value, float) else show_level(value, SHORT)

        lines = [
            [
                text.column_name(name, SHORT),
                f"{psi:.2f}",
                f"{median(old)} to {median(new) or 'none'}" * bool(median(old)),
                f"{text.percent(blank)} to {text.percent(now_blank)}" * bool(blank or now_blank),
                ", ".join(show_level(level, SHORT) for level in levels),
            ]
            for name, psi, old, new, blank, now_blank, levels, _ in self.drift.head(SHOWN_LINES).itertuples()
        ]
        header = ["Column", "PSI", "Median", "Blank", "New levels"]
        return text.aligned([header, *lines], "<><<<") + _more(len(self.drift), "column")

    def _move_lines(self) -> list[str]:
        if self.moves is None or self._matches is None:
            return []
        counts, clusters = self.moves.to_numpy(), self.moves.index
        stayed, moved = np.trace(counts), counts[:-1, :-1] * (1 - np.eye(len(counts) - 1, dtype=int))
        totals = f"{stayed:,} stayed in their cluster, {moved.sum():,} moved, {counts[:, -1].sum():,} left"
        lines = [f"By {text.column_name(self.id)}: {totals} and {counts[-1].sum():,} joined."]
        for at in np.argsort(-moved, axis=None, kind="stable")[: min(SHOWN_MOVES, np.count_nonzero(moved))]:
            old, new = divmod(int(at), len(moved))
            lines.append(f"{moved[old, new]:>9,} from cluster {clusters[old]} to {clusters[new]}")
        blank = self._matches.blank
        return lines + [f"Not followed: {text.counted(blank, 'row')} without an ID."] * bool(blank)


def compare_tables(fitted: Any, old: Any, new: Any, id: Hashable | None = None) -> Comparison:
    """Each table is gone through once. With an `id`, every row's ID and label are held in memory."""
    model, sides, followed = Model.of(fitted), [], []
    for X, which in ((old, "old"), (new, "new")):
        batches = batches_of(X)
        if not batches.n_rows:
            raise InputError(f"the {which} table has no rows")
        arguments = dict.fromkeys(batches.spans, (model, id, which, SAMPLE_ROWS / batches.n_rows))
        parts = [
            part for found in batches.run(f"Reading the {which} table", _read, arguments) for part in found
        ]
        sizes, gaps, samples, new_levels, ids, labels = zip(*parts, strict=True)
        sample = Rows.join([replace(each, weights=None) for each in samples])
        ordered = np.sort(np.ascontiguousarray(sample.numbers.T), axis=1)
        sides.append(
            _Side(np.sum(sizes, 0, np.int64), np.sum(gaps, 0), sample, sum(new_levels, Counter()), ordered)
        )
        followed.append((ids, labels))
    return Comparison(model, id, sides[0], sides[1], None if id is None else _match(id, model.k, *followed))


def _read(
    batches: Iterable[Batch], model: Model, id: Hashable | None, which: str, share: float
) -> list[_Part]:
    parts, schema = [], model.schema
    for batch in batches:
        table = batch.table.on_host()
        if id is not None and id not in table.positions:
            raise InputError(Argument("id"), f" names no column of the {which} table: {id!r}", column=id)
        rows, notes = schema.encode(table)
        assert notes.histograms is not None
        labels = model.label(rows)
        sizes = np.bincount(labels + 1, minlength=model.k + 1)
        ids = (None, None) if id is None else (_ids(table, id), labels)
        sample = some_rows(rows, math.ceil(share * len(rows)))
        parts.append(_Part(sizes, notes.histograms.gaps, sample, _new_levels(model, table, notes), *ids))
    return parts


def _new_levels(model: Model, table: Table, notes: Notes) -> Counter[tuple[Hashable, str]]:
    found, unseen = Counter[tuple[Hashable, str]](), notes.unseen
    for feature in model.schema.features:
        if feature.name in unseen and feature.levels is not None:
            labels = model.schema.cells(table, feature).labels
            counts = labels.counts()[:-1] * (feature.levels.find(labels.values)[:-1] == UNSEEN)
            commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 1000)]
            for at, word in zip(commonest, spell_all(labels.values[at] for at in commonest), strict=True):
                found[feature.name, word] += int(counts[at])
    return found


def _ids(table: Table, id: Hashable) -> Any:
    """As whole numbers or as text, in an Arrow array. A blank is null."""
    cells = table[table.positions[id]]
    if not isinstance(cells, Labels) and cells.values.dtype.kind == "i":
        return pa.array(cells.values, pa.int64(), mask=cells.absent)
    labels = cells.labels
    if labels.text is None:
        words = pa.array(spell_all(labels.values), pa.large_string()).take(
            pa.array(labels.codes, mask=labels.codes < 0)
        )
    else:
        words = pc.ascii_trim_whitespace(in_one_piece(labels.text)).cast(pa.large_string())
        if pc.any(pc.ends_with(words, ".0")).as_py():  # a column of whole numbers that once had a blank
            words = pc.replace_substring_regex(words, r"^(\d+)\.0$", r"\1")
    return (
        pc.if_else(pc.equal(words, ""), None, words)
        if pc.min(pc.binary_length(words)).as_py() == 0
        else words
    )


def _match(id: Hashable, k: int, old: tuple[Any, Any], new: tuple[Any, Any]) -> _Matches:
    chunks = [*old[0], *new[0]]
    if len({chunk.type for chunk in chunks}) > 1:  # one file had numbers, and another their spellings
        chunks = [chunk.cast(pa.large_string()) for chunk in chunks]
    old_labels, new_labels = np.concatenate(old[1]), np.concatenate(new[1])
    encoded = pc.dictionary_encode(pa.concat_arrays(chunks))
    ids, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
    clusters = np.full((2, len(ids) + 1), k, np.int32)  # by ID; the last place takes the blanks
    for line, own, labels, which in zip(
        clusters, np.split(codes, [len(old_labels)]), (old_labels, new_labels), ("old", "new"), strict=True
    ):
        line[own] = labels
        if np.count_nonzero(line[:-1] < k) < np.count_nonzero(own >= 0):
            repeated = ids[int(np.bincount(own[own >= 0]).argmax())].as_py()
            raise InputError(
                Argument("id"),
                f" must tell rows apart, but the {which} table has {repeated!r} more than once in {id!r}",
                column=id,
            )
    before, after = clusters[:, :-1]
    n_old = np.count_nonzero(before < k)  # IDs are numbered as they first appear, so the old ones come first
    joined = np.bincount(after[n_old:] + 1, minlength=k + 1)
    return _Matches(ids, before[:n_old], after[:n_old], joined, encoded.null_count)


def _more(count: int, noun: str) -> list[str]:
    return [f"... and {text.counted(count - SHOWN_LINES, f'more {noun}')}"] * (count > SHOWN_LINES)
