"""The report: one page that needs no network and no script."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from gpuclust import __version__
from gpuclust.files.atomic import replacing
from gpuclust.report import palette, plots, text
from gpuclust.report.contrasts import Contrast, NumberContrast, name_of, show_level
from gpuclust.report.profile import Profile
from gpuclust.report.terminal import main_drivers, state_findings
from gpuclust.report.variation import explained_share

if TYPE_CHECKING:
    from gpuclust.estimators.base import Clusterer

MOST_CARDS = 60
MOST_COLUMNS = 6  # side by side, which fits a printed page
MOST_DRIVERS = 12
MOST_LISTED = 500
FEW_CLUSTERS = 8  # up to this many get longer cards, which come first
STANDS_OUT = 0.5  # the effect from which a cell has an arrow

_KINDS = {"numeric": "number", "categorical": "category", "ordinal": "ranking", "date": "date"}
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
    model: "Clusterer",
    profile: Profile | None = None,
    X: Any = None,
    title: str = "Clusters",
) -> None:
    """Write a self-contained HTML page about a fitted model. A failure leaves the old file whole.

    Parameters
    ----------
    profile : ``model.profile(X)``, if it is at hand.
    X : the table that the model was fitted to, or a sample of it. Without it the page has no map.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=text.percent, amount=text.amount, counted=text.counted)
    if profile is None or (X is not None and not profile.rows_read):
        profile = model.profile(X)
    content = _content(model, profile)
    page = environment.get_template("report.html").render(content, title=text.printable(title))
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _content(model: "Clusterer", profile: Profile) -> dict[str, Any]:
    fitted, k = model._fitted, model.n_clusters_
    shown = profile.clusters.nlargest(MOST_CARDS, "size").sort_index()
    leading = profile.leading(MOST_COLUMNS)
    by_name = {each.column.name: each for each in profile.contrasts}
    most_traits = 5 if k <= FEW_CLUSTERS else 3
    return {
        "k": k,
        "many": k > FEW_CLUSTERS,
        "profile": profile,
        "findings": state_findings(model, profile),
        "verdict": getattr(model, "verdict_", None),
        "explained": explained_share(fitted, fitted.solution.clusters),
        "n_used": len(fitted.schema.used),
        "n_columns": len(fitted.schema.columns),
        "clusters": [
            {
                "number": cluster,
                "name": name,
                "size": size,
                "share": share,
                "colour": palette.colour_of(cluster),
                "traits": profile.traits_of(cluster)[:most_traits],
                "also": profile.traits_of(cluster, used=False),
                "typical": _typical(profile, cluster),
                "real": profile.typical_index[cluster] is not None,
                "cells": [_cell(each, cluster) for each in leading],
            }
            for cluster, name, size, share in shown.itertuples()
        ],
        "hidden_share": 1 - shown["share"].sum(),
        "compared": [(name_of(each.column), _statistic(each), _Cell(*each.cell(-1))) for each in leading],
        "drivers": main_drivers(profile, MOST_DRIVERS),
        "columns": [
            (
                name_of(column),
                _KINDS[column.kind],
                _overall(by_name[column.name]),
                column.missing,
                column.clipped,
            )
            for column in fitted.schema.used[:MOST_LISTED]
        ],
        "most_listed": MOST_LISTED,
        "charts": _charts(model, profile),
        "score": plots.SCORE_NAMES.get(getattr(model, "criterion", "auto")),
        "method": f"{type(model).__name__}, {fitted.measure.name} dissimilarity",
        "version": __version__,
    }


def _statistic(contrast: Contrast) -> str:
    if isinstance(contrast, NumberContrast):
        return "median" if contrast.by_median else "average"
    return "most common"


def _overall(contrast: Contrast) -> str:
    value, remark = contrast.cell(-1)
    return f"{value} ({remark})" if remark else f"{_statistic(contrast)} {value}" * bool(contrast.present[-1])


def _cell(contrast: Contrast, cluster: int) -> _Cell:
    effect = contrast.cell_effects[cluster]
    colour, arrow = (palette.HIGH, "▲") if effect > 0 else (palette.LOW, "▼")
    if abs(effect) < STANDS_OUT:
        return _Cell(*contrast.cell(cluster))
    opacity = round(150 * min(abs(effect) / plots.FULL_COLOUR, 1))
    return _Cell(*contrast.cell(cluster), arrow, f"{colour}{opacity:02x}")


def _typical(profile: Profile, cluster: int) -> list[tuple[str, str]]:
    """The typical row in the columns that matter most."""
    cells = []
    for contrast in profile.leading(MOST_DRIVERS):
        value = profile.typical[contrast.column.name].iloc[cluster]
        if pd.isna(value) is True:
            words = "missing"
        elif isinstance(contrast, NumberContrast) and contrast.column.kind == "numeric":
            exact = profile.typical_index[cluster] is not None
            words = f"{value:{',' if abs(value) >= 10_000 else ''}.10g}" if exact else contrast.show(value)
        else:
            words = show_level(value)
        cells.append((name_of(contrast.column), text.shortened(words, 40)))
    return cells


def _charts(model: "Clusterer", profile: Profile) -> dict[str, str]:
    k, charts = model.n_clusters_, {}
    if profile.preview and k > 1:  # with nothing else on a map, categories would pass for clusters
        charts["map"] = _drawn(partial(plots.plot_map, model, profile), 8.6, 4.6)
    if len(getattr(model, "path_", ())) > 1:
        charts["explained"] = _drawn(partial(plots.plot_evidence, model, "explained"), 4.3, 2.9)
        if _score_decided(model):
            charts["score"] = _drawn(partial(plots.plot_evidence, model), 4.3, 2.9)
    if 3 <= k <= MOST_CARDS:
        charts["merges"] = _drawn(partial(plots.plot_merges, model, profile), 8.6, 0.8 + 0.26 * k)
    return charts


def _score_decided(model: "Clusterer") -> bool:
    """A gap between rows, a limit or the verdict may overrule the score, whose chart would then mislead."""
    name = plots.deciding_score(model)
    scores = model.path_[name] * (-1 if name == "bic" else 1)
    return bool(model.verdict_ != "none" and scores.get(model.n_clusters_) == scores.max())


def _drawn(plot: Callable[..., Any], width: float, height: float) -> str:
    """A plot as the address of an image, the same whatever style the user has set."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        plot(ax=figure.add_subplot())
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
