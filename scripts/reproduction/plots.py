"""CUM against k, as in Figures 3-8 of Liang et al. (2012)."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scripts.reproduction.tables import data_title

_PANELS_A_ROW = 4


def plot_curves(curves, path):
    """One panel a data set: the mean over the runs, their range, and the number of classes."""
    by_data = curves[curves["k"] > 1].groupby("data", sort=False)
    columns = min(len(by_data), _PANELS_A_ROW)
    rows = math.ceil(len(by_data) / columns)
    figure = Figure(figsize=(2.4 * columns, 1.9 * rows), layout="constrained")
    for position, (data, points) in enumerate(by_data, start=1):
        cum = points.groupby("k")["cum"].agg(["mean", "min", "max"])
        panel = figure.add_subplot(rows, columns, position)
        panel.fill_between(cum.index, cum["min"], cum["max"], alpha=0.25, linewidth=0)
        panel.plot(cum.index, cum["mean"], linewidth=1.2)
        panel.axvline(points["classes"].iloc[0], color="grey", linestyle=":", linewidth=1)
        panel.set_title(data_title(data), fontsize=10)
        panel.set_ylim(bottom=0)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.tick_params(labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("k", fontsize=10)
    figure.supylabel("CUM", fontsize=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
