"""The answer beside its neighbours: how the clusters split from one k to the next, and what that adds."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuclust.backends.arrays import Rows
from gpuclust.core.statistics import ratio
from gpuclust.model.fitted import Model
from gpuclust.report.contrasts import find_contrasts
from gpuclust.report.naming import varied
from gpuclust.report.rows import LabelledRows
from gpuclust.report.traits import SHORT, name_of
from gpuclust.report.variation import Variation
from gpuclust.table.values import Floats

REACH = 2  # how many fewer and how many more clusters are shown, besides the runner-up
TRACED_ROWS = 20_000
MOST_DIFFERENCES = 2


class Split(NamedTuple):
    """How one answer comes from the one with fewer clusters. Each numbers its clusters as `at(k)` does.

    Attributes
    ----------
    flows : (fewer, more), the share of the rows that goes from each cluster to each.
    parent, children : the cluster that is divided most evenly, and its two largest heirs.
    differences : what tells those two apart, such as "income: 58,000 vs 105,000".
    reshuffled : the share of rows that do not come from their cluster's main source.
    """

    flows: Floats
    parent: int
    children: tuple[int, int]
    differences: list[str]
    reshuffled: float


class Alternative(NamedTuple):
    """One k of the search. The first that is shown has no `gain` and no `split`."""

    k: int
    shares: Floats
    explained: float
    gain: float | None
    split: Split | None


def find_alternatives(model: Model, variation: Variation, sample: LabelledRows | None) -> list[Alternative]:
    """Rows are traced through the answers. Without any, each cluster's centre stands for its rows."""
    if (choice := model.choice) is None:
        return []
    wanted = {*range(model.k - REACH, model.k + REACH + 1), choice.runner_up}
    by_size = {each.k: each for each in (model.at(k) for k in choice.levels if k in wanted)} | {
        model.k: model
    }
    models = [by_size[k] for k in sorted(by_size)]
    shares = [each.clusters.weights / each.clusters.weights.sum() for each in models]
    explained = [variation.explained(each.clusters) for each in models]
    rows = sample.some(TRACED_ROWS)[0] if sample else None
    labels = [each.label(rows) for each in models] if rows else []

    found = [Alternative(models[0].k, shares[0], explained[0], None, None)]
    for at, (fewer, more) in enumerate(pairwise(models), 1):
        flows = np.zeros((fewer.k, more.k))
        if labels:
            flows.flat = np.bincount(labels[at - 1] * more.k + labels[at], minlength=flows.size)
        untraced = np.flatnonzero(~flows.any(axis=0))
        if len(untraced):
            flows[fewer.label(_centres(more)[untraced]), untraced] = 1
        flows *= ratio(np, shares[at], flows.sum(axis=0))
        gain = explained[at] - explained[at - 1]
        found.append(Alternative(more.k, shares[at], explained[at], gain, _split(flows, more, variation)))
    return found


def alternatives_frame(answers: list[Alternative]) -> pd.DataFrame:
    lines = [
        (explained, gain, split.parent, split.children, "; ".join(split.differences), split.reshuffled)
        if split
        else (explained, None, None, None, None, None)
        for _, _, explained, gain, split in answers
    ]
    fields = ["explained", "gain", "splits", "into", "differ in", "reshuffled"]
    columns = dict(zip(fields, map(list, zip(*lines, strict=True)), strict=False))
    columns["splits"] = pd.array(columns.get("splits", []), "Int64")
    return pd.DataFrame(columns, pd.Index([each.k for each in answers], name="k"), fields)


def _centres(model: Model) -> Rows:
    clusters = model.clusters
    means = np.where(clusters.present > 0, clusters.means, np.nan).astype(np.float32)
    return Rows(means, clusters.modes.astype(np.min_scalar_type(clusters.columns.layout.n_levels)))


def _split(flows: Floats, model: Model, variation: Variation) -> Split:
    inherited = flows * (np.arange(len(flows))[:, None] == flows.argmax(axis=0))
    heirs = np.argsort(-inherited, axis=1, kind="stable")[:, :2]
    parent = int(inherited[np.arange(len(flows)), heirs[:, 1]].argmax())
    first, second = sorted(heirs[parent].tolist())
    pair = model.clusters[np.array([first, second])]
    ranked = variation.ranked(find_contrasts(model.schema, pair), pair)
    strong = varied((each for each, part in ranked if part > 0.1 * ranked[0][1]), MOST_DIFFERENCES)
    differences = [f"{name_of(each.column, SHORT)}: {each.versus()}" for each in strong]
    return Split(flows, parent, (first, second), differences, max(0.0, 1 - float(inherited.sum())))
