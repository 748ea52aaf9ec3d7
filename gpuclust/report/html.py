"""The report: one page that needs no network and no script."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpuclust import __version__
from gpuclust.errors import Argument, InputError
from gpuclust.files.atomic import replacing
from gpuclust.model.fitted import Model
from gpuclust.report import palette, plots, text
from gpuclust.report.contrasts import NumberContrast
from gpuclust.report.profile import Profile
from gpuclust.report.traits import Contrast, OutcomeView, name_of, show_level, title_of
from gpuclust.table.derived import OneHot

MOST_CARDS = 60
MOST_COLUMNS = 6  # side by side, which fits a printed page
MOST_DRIVERS = 12
MOST_LISTED = 500
FEW_CLUSTERS = 8  # up to this many get longer cards, which come first
MOST_OUTCOMES = 24
MOST_TRACED = 30  # clusters whose splits are drawn
RESAMPLES, RESAMPLED_ROWS = 10, 5_000
STABLE, UNSTABLE = 0.75, 0.6  # Hennig's limits for the mean Jaccard overlap

_KINDS = {
    "numeric": "number",
    "categorical": "category",
    "ordinal": "ranking",
    "date": "date",
    "clock": "time of day",
    "vector": "list of numbers",
    "set": "set of ticks",
}
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",  # the browser sets the text, so it has glyphs for every script
    "svg.hashsalt": "gpuclust",
    "axes.edgecolor": palette.RULE,
    "axes.labelcolor": palette.MUTED,
    "text.color": palette.INK,
    "xtick.color": palette.MUTED,
    "ytick.color": palette.MUTED,
}


class _Cell(NamedTuple):
    value: str
    remark: str
    arrow: str = ""
    shade: str = ""


def write_report(
    path: str | os.PathLike[str],
    model: Any,
    profile: Profile | None = None,
    X: Any = None,
    title: str = "Clusters",
    stability: Iterable[float] | bool = True,
) -> None:
    """Write one HTML page about the clusters, which needs no other file, no network and no script.

    Parameters
    ----------
    path : str or path
        If the writing fails, a file of that name stays as it was.
    model : fitted estimator
    profile : Profile, optional
        ``model.profile(X)``, if it is at hand.
    X : table, optional
        The table of the fit, or a sample of it. Without rows the page has no map and no stability.
    title : str, default "Clusters"
    stability : bool, or one score for each cluster, default True
        True resamples the rows 10 times, for up to 60 clusters. Or pass ``model.stability(X)``.

    Examples
    --------
    >>> import gpuclust
    >>> table, _ = gpuclust.datasets.make_customers(500)
    >>> write_report("segments.html", gpuclust.KPrototypes(4).fit(table), X=table)
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=text.percent, amount=text.amount, counted=text.counted, printable=text.printable
    )
    profile = Profile.of(model, profile if X is None or (profile and profile.rows_read) else X)
    content = _content(profile, _stability(profile, stability))
    page = environment.get_template("report.html").render(content, title=text.printable(title))
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _stability(profile: Profile, given: Iterable[float] | bool) -> list[float]:
    model = profile.model
    if not isinstance(given, bool):
        if len(scores := list(given)) != model.k:
            raise InputError(Argument("stability"), f" has {len(scores)} scores for {model.k} clusters")
        return scores
    if not (given and profile.sample and 1 < model.k <= MOST_CARDS):
        return []
    rows, labels = profile.sample.some(RESAMPLED_ROWS)
    # A cluster that the sample missed has not been tested, which is not the same as failing.
    tested = np.bincount(labels, minlength=model.k) > 1
    return list(np.where(tested, model.stability(rows, RESAMPLES, seed=0), np.nan))


def _content(profile: Profile, stability: list[float]) -> dict[str, Any]:
    model, k = profile.model, profile.model.k
    shown = profile.clusters.nlargest(MOST_CARDS, "size").sort_index()
    leading, renamed = profile.leading(MOST_COLUMNS), dict(model.names)
    return {
        "k": k,
        "many": k > FEW_CLUSTERS,
        "profile": profile,
        "verdict": model.choice and model.choice.verdict,
        "n_used": len(profile.variation.columns),
        "clusters": [
            {
                "number": cluster,
                "name": text.printable(name),
                "description": profile.descriptions[cluster] if cluster in renamed else None,
                "size": size,
                "share": share,
                "stability": _stable(stability[cluster]) if stability else None,
                "colour": palette.colour_of(cluster),
                "traits": profile.traits_of(cluster)[: 5 if k <= FEW_CLUSTERS else 3],
                "outcomes": profile.outcomes_of(cluster)[:3],
                "also": profile.traits_of(cluster, used=False),
                "typical": _typical(profile, cluster),
                "real": profile.typical_index[cluster] is not None,
                "cells": [_cell(each, cluster) for each in leading],
            }
            for cluster, name, size, share in shown.itertuples()
        ],
        "stability": bool(stability),
        "hidden_share": 1 - shown["share"].sum(),
        "outcomes": [(view, _ruler(view, shown.index)) for view in profile.outcome_views[:MOST_OUTCOMES]],
        "compared": [(name_of(each.column), each.statistic, _Cell(*each.cell(-1))) for each in leading],
        "drivers": profile.main_drivers(MOST_DRIVERS),
        "columns": _columns(profile),
        "most_listed": MOST_LISTED,
        "charts": _charts(profile),
        "score": plots.SCORE_NAMES.get(model.arguments.get("criterion", "auto")),
        "method": f"{model.estimator}, {model.measure.name} dissimilarity",
        "version": __version__,
    }


def _stable(score: float) -> tuple[str, str] | None:
    word = "stable" if score >= STABLE else "unstable" if score < UNSTABLE else "doubtful"
    return None if np.isnan(score) else (word, f"{score:.2f}")


def _ruler(view: OutcomeView, clusters: pd.Index) -> Callable[[float], str]:
    """Where a value lies along the intervals of these clusters, as a percentage."""
    found = view.found
    values = np.array([*found.low[clusters], *found.high[clusters], *found.value[clusters], found.overall])
    values = np.append(values[np.isfinite(values)], [0] * (view.outcome.level is not None))
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    return lambda value: f"{100 * (value - low) / (high - low) if high > low else 50:.1f}"


def _columns(profile: Profile) -> list[tuple[str, str, str, int, int]]:
    """Each used column's name, kind, overall figure, and missing and clipped cells."""
    strongest, lines = {each.source.name: each for each in reversed(profile.ranked)}, []
    for column in profile.variation.columns[:MOST_LISTED]:
        contrast = strongest[column.name]
        value, remark = contrast.cell(-1)
        overall = (
            f"{value} ({remark})" if remark else f"{contrast.statistic} {value}" * bool(contrast.present[-1])
        )
        part = f"{name_of(contrast.column, 40)}: " * (contrast.column.name != title_of(column))
        kind = _KINDS.get(column.format.form if column.format else "") or _KINDS[column.kind]
        lines.append(
            (text.column_name(title_of(column)), kind, part + overall, column.missing, column.clipped)
        )
    return lines


def _cell(contrast: Contrast, cluster: int) -> _Cell:
    effect = contrast.cell_effects[cluster]
    shade = palette.shade_of(effect)
    return _Cell(*contrast.cell(cluster), *(("▲" if effect > 0 else "▼", shade) if shade else ()))


def _typical(profile: Profile, cluster: int) -> list[tuple[str, str]]:
    """The typical row in the columns that matter most."""
    cells, exact = {}, profile.typical_index[cluster] is not None
    for contrast in profile.leading(MOST_DRIVERS):
        name = title_of(contrast.source)
        if not isinstance(one_hot := contrast.column.derivation, OneHot):
            value = profile.typical[name].iloc[cluster]
        else:  # one-hot columns, which are shown as the level that they spell
            marked = (profile.typical[source].iloc[cluster] for source in one_hot.sources)
            value = next(compress(one_hot.labels, marked), OneHot.NONE)
        if isinstance(value, list | tuple | np.ndarray):
            words = ", ".join(
                f"{each:.3g}" if isinstance(each, float) else show_level(each) for each in value
            )
        elif pd.isna(value):
            words = "blank" if exact else "no values"
        elif (
            isinstance(contrast, NumberContrast)
            and isinstance(value, int | float | np.number)
            and contrast.column.kind == "numeric"
        ):
            words = (
                text.with_unit(text.exactly(float(value)), *contrast.unit)
                if exact
                else contrast.show(float(value))
            )
        else:
            words = show_level(value)
        cells[text.column_name(name)] = text.shortened(words, 40)
    return list(cells.items())


def _charts(profile: Profile) -> dict[str, str]:
    model, k, charts = profile.model, profile.model.k, {}
    if profile.sample and k > 1:  # with nothing else on a map, categories would pass for clusters
        charts["map"] = _drawn(partial(plots.plot_map, model, profile), 8.6, 4.6)
    if model.choice and len(model.choice.levels) > 1:
        charts["explained"] = _drawn(partial(plots.plot_evidence, model, "explained"), 4.3, 2.9)
        if _score_decided(model):
            charts["score"] = _drawn(partial(plots.plot_evidence, model), 4.3, 2.9)
        if k > 1 and len(profile.answers) > 1 and profile.answers[-1].k <= MOST_TRACED:
            charts["splits"] = _drawn(partial(plots.plot_splits, model, profile), 8.6, 2.6 + 0.12 * k)
    if 3 <= k <= MOST_CARDS and (k > FEW_CLUSTERS or "splits" not in charts):
        charts["merges"] = _drawn(partial(plots.plot_merges, model, profile), 8.6, 0.8 + 0.26 * k)
    return charts


def _score_decided(model: Model) -> bool:
    """A gap between rows, a limit or the verdict may overrule the score, whose chart would then mislead."""
    name, path = plots.deciding_score(model), model.path()
    if name not in path or model.search.verdict == "none":
        return False
    scores = path[name] * (-1 if name == "bic" else 1)
    return bool(scores.get(model.k) == scores.max())


def _drawn(plot: Callable[..., Any], width: float, height: float) -> str:
    """A plot as the address of an image, the same whatever style the user has set."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        plot(ax=figure.add_subplot())
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
