"""Plots of a fitted model. Each draws on the axes given, or on new ones, and returns them."""

from collections.abc import Sequence
from inspect import cleandoc
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.model.fitted import Model
from gpuclust.report import palette, text
from gpuclust.report.profile import Profile
from gpuclust.report.traits import name_of
from gpuclust.report.variation import find_merges, spread_out
from gpuclust.table.options import listed
from gpuclust.table.values import Floats

MAP_ROWS = 2_000
BADGE_GAP = 0.065  # of a map's height
MOST_IN_LEGEND = 16
MOST_DRAWN = 100  # clusters in a plot that gives each a line
THINNEST_RIBBON = 0.002  # of the rows

SCORE_NAMES = {
    "explained": "Variation explained",
    "sharpness": "Sharpness",
    "cum": "Category utility",
    "silhouette": "Silhouette",
    "calinski_harabasz": "Calinski-Harabasz index",
    "bic": "BIC (lower is better)",
    "inertia": "Inertia",
}
_VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


_AXES = """ax : matplotlib Axes, optional
    Where to draw. By default, on a new figure.

Returns
-------
ax : matplotlib Axes

Examples
--------
>>> import gpuclust
>>> table, _ = gpuclust.datasets.make_customers(500)
>>> model = gpuclust.AutoKPrototypes().fit(table)"""


def _documented[Plot](plot: Plot) -> Plot:
    plot.__doc__ = cleandoc(plot.__doc__ or "").replace("$axes", _AXES)
    return plot


@_documented
def plot_evidence(model: Any, score: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a score against k, with the chosen k marked.

    Parameters
    ----------
    model : fitted AutoKPrototypes
    score : str, optional
        "explained" or a numeric column of `path_`. By default, the one that the model chose k by.
    $axes
    >>> plot_evidence(model, "explained").figure.savefig("plot.png")
    """
    model = _searched(model)
    choice, path, explained = (
        model.search,
        model.path().select_dtypes("number"),
        Profile(model).variation.explained,
    )
    path["explained"] = [explained(model.at(k).clusters) for k in path.index]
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


def deciding_score(model: Model) -> str:
    criterion = model.arguments.get("criterion", "auto")
    return "sharpness" if criterion == "auto" else str(criterion)


@_documented
def plot_profiles(profile: Profile, n_columns: int = 8, ax: Axes | None = None) -> Axes:
    """Draw each cluster's mean or commonest level in some columns, shaded by how it stands out.

    Parameters
    ----------
    profile : Profile
    n_columns : int, default 8
        How many of the strongest drivers to show.
    $axes
    >>> plot_profiles(model.profile(table)).figure.savefig("plot.png")
    """
    k = _drawable(len(profile.clusters))
    contrasts = profile.leading(n_columns)
    ax = _plain(ax, (4 + 1.1 * len(contrasts), 1.8 + 0.42 * k))
    shades = LinearSegmentedColormap.from_list("effects", [palette.LOW, "white", palette.HIGH])
    effects = np.array([each.cell_effects for each in contrasts]).T
    image = ax.imshow(
        effects, shades, vmin=-palette.FULL_SHADE, vmax=palette.FULL_SHADE, aspect="auto", alpha=0.7
    )
    for at, each in enumerate(contrasts):
        for cluster in range(k):
            value, remark = each.cell(cluster)
            words = f"{text.shortened(value, 14)}\n{remark.removesuffix(' of rows')}" if remark else value
            ax.text(at, cluster, words, ha="center", va="center", size=8, color=palette.INK, **_VERBATIM)
    names = [name_of(each.column, 24) for each in contrasts]
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor", **_VERBATIM)
    _name_lines(ax, profile, range(k))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.03, pad=0.02)
    bar.set_ticks([-palette.FULL_SHADE, 0, palette.FULL_SHADE], labels=["lower", "as the rest", "higher"])
    return ax


@_documented
def plot_map(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """Draw up to 2,000 rows on a plane, where similar rows lie close together.

    Parameters
    ----------
    model : fitted estimator
    X : table, or a Profile that was made with one
    $axes
    >>> plot_map(model, table).figure.savefig("plot.png")
    """
    profile = Profile.of(model, X)
    if profile.sample is None:
        raise InputError("A map needs rows: pass the table, or a profile that was made with it")
    rows, labels = profile.sample.some(MAP_ROWS)
    points, shown = profile.variation.project(rows)
    ax = _plain(ax, (7, 5))
    size = float(np.clip(20_000 / len(points), 10, 40))
    members = {cluster: points[labels == cluster] for cluster in np.unique(labels).tolist()}
    for cluster, own in members.items():
        look: dict[str, Any] = {"color": palette.colour_of(cluster), "marker": palette.marker_of(cluster)}
        ax.scatter(
            own[:, 0], own[:, 1], size, alpha=0.6, linewidths=0, label=_caption(profile, cluster), **look
        )
    if 1 < len(members) <= MOST_DRAWN:
        middles = np.array([np.median(own, axis=0) for own in members.values()])
        spots = spread_out(middles, BADGE_GAP * max(np.ptp(points, axis=0) * (0.55, 1)))
        ax.update_datalim(spots)
        for cluster, middle, spot in zip(members, middles, spots, strict=True):
            colour = palette.colour_of(cluster)
            badge = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
            ax.plot(*zip(middle, spot, strict=True), color=palette.INK, linewidth=0.6)
            ax.annotate(str(cluster), spot, ha="center", va="center", size=8, weight="bold", bbox=badge)
    if profile.model.names and len(members) <= MOST_IN_LEGEND:
        legend = ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        for entry in legend.get_texts():
            entry.set(**_VERBATIM)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)
    caption = (
        f"{text.counted(len(points), 'row')}. This flat view shows {text.percent(shown)} of the variation."
    )
    ax.set(xticks=[], yticks=[], xlabel=caption)
    return ax


@_documented
def plot_merges(model: Any, profile: Profile | None = None, ax: Axes | None = None) -> Axes:
    """Draw a tree of how the clusters merge, the most alike first. Thicker lines hold more rows.

    Parameters
    ----------
    model : fitted estimator
    profile : Profile, optional
        ``model.profile(X)``, if it is at hand.
    $axes
    >>> plot_merges(model).figure.savefig("plot.png")
    """
    profile = Profile.of(model, profile)
    k, merges = _drawable(profile.model.k), find_merges(profile.model)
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


@_documented
def plot_splits(model: Any, X: Any = None, ax: Axes | None = None) -> Axes:
    """Draw how the rows flow between the chosen k and its neighbours. Taller bars hold more rows.

    Parameters
    ----------
    model : fitted AutoKPrototypes
    X : table, or a Profile that was made with one, optional
        Without rows, each cluster comes whole from the one that is nearest to its centre.
    $axes
    >>> plot_splits(model, table).figure.savefig("plot.png")
    """
    profile = Profile.of(_searched(model), X)
    answers, chosen = profile.answers, profile.model.k
    gap = 0.15 / _drawable(answers[-1].k)
    ax, tops = (
        _plain(ax, (8, 2.5 + 0.15 * chosen)),
        [_stacked(answers[0].shares, np.arange(answers[0].k), gap)],
    )
    ease, steps = np.sin(np.linspace(0, np.pi / 2, 24)) ** 2, np.linspace(0.06, 0.94, 24)
    for at, (fewer, more) in enumerate(pairwise(answers)):
        assert more.split is not None
        flows = more.split.flows
        tops.append(_stacked(more.shares, tops[at][flows.argmax(axis=0)], gap))  # heirs beside their source
        leaving, arriving = tops[at].copy(), tops[at + 1].copy()
        for old, new in sorted(
            np.argwhere(flows > 0).tolist(), key=lambda pair: tops[at][pair[0]] + tops[at + 1][pair[1]]
        ):
            edge, share = leaving[old] + ease * (arriving[new] - leaving[old]), flows[old, new]
            leaving[old] += share * fewer.shares[old] / flows[old].sum()
            arriving[new] += share
            if share >= THINNEST_RIBBON or old == flows[:, new].argmax():
                cluster = new if more.k == chosen else old if fewer.k == chosen else None
                colour = palette.MUTED if cluster is None else palette.colour_of(cluster)
                ax.fill_between(at + steps, edge, edge + share, color=colour, alpha=0.25, linewidth=0)
    for at, (answer, top) in enumerate(zip(answers, tops, strict=True)):
        colours = [
            palette.colour_of(each) if answer.k == chosen else palette.MUTED for each in range(answer.k)
        ]
        ax.bar(at, answer.shares, 0.12, top, color=colours)
        for bar in np.flatnonzero(answer.shares >= 0.035).tolist():
            middle = top[bar] + answer.shares[bar] / 2
            ax.text(at, middle, str(bar), ha="center", va="center", size=8, color="white", weight="bold")
    labels = [f"{text.counted(each.k, 'cluster')}" + "\n(chosen)" * (each.k == chosen) for each in answers]
    ax.set_xticks(range(len(answers)), labels)
    ax.set(yticks=[], ylim=(0.6, -0.6))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _stacked(shares: Floats, places: NDArray[Any], gap: float) -> Floats:
    """Where each bar starts, when they follow one another by their `places` and are centred on 0."""
    order, tops = np.argsort(places, kind="stable"), np.empty(len(shares))
    tops[order] = np.cumsum(shares[order] + gap) - shares[order] - gap
    return tops - (1 + gap * (len(shares) - 1)) / 2


def _searched(fitted: Any) -> Model:
    model = Model.of(fitted)
    if model.choice is None:
        raise InputError("This model was given k, so it has no evidence for it; fit an AutoKPrototypes")
    return model


def _caption(profile: Profile, cluster: int) -> str:
    return f"{cluster}: {text.shortened(text.printable(profile.names[cluster]), 56)}"


def _plain(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _name_lines(ax: Axes, profile: Profile, order: Sequence[int]) -> None:
    names = [
        f"{text.shortened(text.printable(profile.names[cluster]), 56)}  ({cluster})" for cluster in order
    ]
    ax.set_yticks(range(len(names)), names, **_VERBATIM)


def _drawable(k: int) -> int:
    if k > MOST_DRAWN:
        raise InputError(f"This plot gives each cluster a line, and has room for {MOST_DRAWN}, not {k:,}")
    return k
