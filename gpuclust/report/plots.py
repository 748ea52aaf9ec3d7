"""Plots of a fitted model. Each draws on the axes given, or on new ones, and returns them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gpuclust.errors import InputError
from gpuclust.report import palette, text
from gpuclust.report.contrasts import NumberContrast, name_of
from gpuclust.report.profile import Profile
from gpuclust.report.variation import explained_share, find_merges, project, spread_out
from gpuclust.table.options import listed

if TYPE_CHECKING:
    from gpuclust.estimators.base import Clusterer

BADGE_GAP = 0.065  # of a map's height
MOST_DRAWN = 100  # clusters in a plot that gives each a line
FULL_COLOUR = 2.0  # the effect that gets the deepest shade

SCORE_NAMES = {
    "explained": "Variation explained",
    "sharpness": "Gain over any later cluster",
    "cum": "Category utility",
    "silhouette": "Silhouette",
    "calinski_harabasz": "Calinski-Harabasz index",
    "bic": "BIC (lower is better)",
    "inertia": "Inertia",
}
_VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot_evidence(model: "Clusterer", score: str | None = None, ax: Axes | None = None) -> Axes:
    """A score against k, with the chosen k marked.

    Parameters
    ----------
    model : a fitted `AutoKPrototypes`
    score : "explained" or a numeric column of `path_`. By default, the one that the model chose k by.
    """
    fitted, choice = model._fitted, model._fitted.choice
    if choice is None:
        raise InputError("This model was given k, so it has no evidence for it; fit an AutoKPrototypes")
    path = model.path_.select_dtypes("number")
    path["explained"] = [explained_share(fitted, choice.levels[k].solution.clusters) for k in path.index]
    score = score or deciding_score(model)
    if score not in path:
        raise InputError(f"score must be one of {listed(path.columns, 20)}, not {score!r}")
    ax = _plain(ax, (6, 3.6))
    ax.plot(path.index, path[score], "o-", color=palette.ACCENT, markersize=3.5, linewidth=1.6)
    ax.axvline(choice.k, color=palette.INK, linewidth=1, linestyle="--", zorder=1)
    ax.plot(choice.k, path[score][choice.k], "o", color=palette.INK, markersize=7, clip_on=False)
    ax.annotate(
        f"chosen: {choice.k}",
        (choice.k, 1),
        (0, 4),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha="center",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if score == "explained":
        ax.set_ylim(0, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=palette.RULE, linewidth=0.6)
    ax.set(
        xlim=(0.5, path.index.max() + 0.5), xlabel="Number of clusters", ylabel=SCORE_NAMES.get(score, score)
    )
    return ax


def deciding_score(model: "Clusterer") -> str:
    return "sharpness" if model.criterion == "auto" else str(model.criterion)


def plot_profiles(profile: Profile, n_columns: int = 8, ax: Axes | None = None) -> Axes:
    """Each cluster's mean or commonest level in the columns that matter most, shaded by how it stands out."""
    k = _drawable(len(profile.clusters))
    contrasts = profile.leading(n_columns)
    ax = _plain(ax, (4 + 1.1 * len(contrasts), 1.8 + 0.42 * k))
    shades = LinearSegmentedColormap.from_list("effects", [palette.LOW, "white", palette.HIGH])
    effects = np.array([each.cell_effects for each in contrasts]).T
    image = ax.imshow(effects, shades, vmin=-FULL_COLOUR, vmax=FULL_COLOUR, aspect="auto", alpha=0.7)
    for at, each in enumerate(contrasts):
        for cluster in range(k):
            value, remark = each.cell(cluster)
            words = value if isinstance(each, NumberContrast) else f"{text.shortened(value, 14)}\n{remark}"
            ax.text(at, cluster, words, ha="center", va="center", size=8, color=palette.INK, **_VERBATIM)
    names = [text.shortened(name_of(each.column), 24) for each in contrasts]
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor", **_VERBATIM)
    _name_lines(ax, profile, range(k))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.03, pad=0.02)
    bar.set_ticks([-FULL_COLOUR, 0, FULL_COLOUR], labels=["lower", "as the rest", "higher"])
    return ax


def plot_map(model: "Clusterer", X: Any, ax: Axes | None = None) -> Axes:
    """A sample of the rows on a plane, where similar rows lie close together.

    Parameters
    ----------
    X : a table, or the `Profile` that was made with one.
    """
    preview = (X if isinstance(X, Profile) else model.profile(X)).preview
    if preview is None:
        raise InputError("A map needs rows: pass the table, or a profile that was made with it")
    points, shown = project(model._fitted, preview.rows)
    ax = _plain(ax, (7, 5))
    size = float(np.clip(20_000 / len(points), 10, 40))
    members = {cluster: points[preview.labels == cluster] for cluster in np.unique(preview.labels).tolist()}
    for cluster, own in members.items():
        look: dict[str, Any] = {"color": palette.colour_of(cluster), "marker": palette.marker_of(cluster)}
        ax.scatter(own[:, 0], own[:, 1], size, alpha=0.6, linewidths=0, label=str(cluster), **look)
    if 1 < len(members) <= MOST_DRAWN:
        middles = np.array([np.median(own, axis=0) for own in members.values()])
        spots = spread_out(middles, BADGE_GAP * max(np.ptp(points, axis=0) * (0.55, 1)))
        ax.update_datalim(spots)
        for cluster, middle, spot in zip(members, middles, spots, strict=True):
            colour = palette.colour_of(cluster)
            badge = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
            ax.plot(*zip(middle, spot, strict=True), color=palette.INK, linewidth=0.6)
            ax.annotate(str(cluster), spot, ha="center", va="center", size=8, weight="bold", bbox=badge)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)
    caption = (
        f"{text.counted(len(points), 'row')}. This flat view shows {text.percent(shown)} of the variation."
    )
    ax.set(xticks=[], yticks=[], xlabel=caption)
    return ax


def plot_merges(model: "Clusterer", profile: Profile | None = None, ax: Axes | None = None) -> Axes:
    """A tree of how the clusters merge as k falls, the most alike first. Thicker lines hold more rows."""
    k = _drawable(model.n_clusters_)
    profile, merges = profile or model.profile(), find_merges(model._fitted)
    ax = _plain(ax, (8, 1.2 + 0.3 * k))
    order = merges[-1].first + merges[-1].second if merges else (0,)
    ends: dict[tuple[int, ...], tuple[float, float]] = {(each,): (k, at) for at, each in enumerate(order)}
    shares = profile.clusters["share"].to_numpy()

    def branch(group: tuple[int, ...], until: float, bend_to: float) -> None:
        start, line = ends[group]
        colour = palette.colour_of(group[0]) if len(group) == 1 else "#8a94a3"
        width = 1.2 + 6 * shares[list(group)].sum()
        ax.plot([start, until, until], [line, line, bend_to], c=colour, lw=width, solid_capstyle="round")

    for left, first, second in merges:
        ends[first + second] = (left, (ends[first][1] + ends[second][1]) / 2)
        branch(first, *ends[first + second])
        branch(second, *ends[first + second])
    branch(order, 0.8, ends[order][1])
    _name_lines(ax, profile, order)
    ax.set(xlim=(k, 0.7), ylim=(k - 0.4, -0.6), xlabel="Clusters left after the merge")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return ax


def _plain(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _name_lines(ax: Axes, profile: Profile, order: Sequence[int]) -> None:
    names = [f"{text.shortened(profile.clusters['name'][cluster], 56)}  ({cluster})" for cluster in order]
    ax.set_yticks(range(len(names)), names, **_VERBATIM)


def _drawable(k: int) -> int:
    if k > MOST_DRAWN:
        raise InputError(f"This plot gives each cluster a line, and has room for {MOST_DRAWN}, not {k:,}")
    return k
