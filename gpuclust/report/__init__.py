"""Clusters for people: profiles, a terminal summary, plots and an HTML report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuclust.report.comparison import Comparison
    from gpuclust.report.html import write_report
    from gpuclust.report.plots import plot_evidence, plot_map, plot_merges, plot_profiles, plot_splits
    from gpuclust.report.profile import Profile
    from gpuclust.report.terminal import print_summary
    from gpuclust.report.workbook import write_workbook

__all__ = [
    "Comparison",
    "Profile",
    "plot_evidence",
    "plot_map",
    "plot_merges",
    "plot_profiles",
    "plot_splits",
    "print_summary",
    "write_report",
    "write_workbook",
]

# Imported on first use, so that a summary in the terminal does not wait for matplotlib.
_HOMES = {
    "Comparison": "comparison",
    "write_workbook": "workbook",
    "Profile": "profile",
    "print_summary": "terminal",
    "write_report": "html",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gpuclust.report' has no attribute {name!r}")
    return getattr(import_module(f"gpuclust.report.{_HOMES.get(name, 'plots')}"), name)
