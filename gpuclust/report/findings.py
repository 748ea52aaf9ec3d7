"""What a model concludes, worded once for the terminal and the page."""

from typing import TYPE_CHECKING, NamedTuple

from gpuclust.report import text
from gpuclust.report.contrasts import name_of
from gpuclust.report.profile import Profile
from gpuclust.table.kinds import CHOSEN

if TYPE_CHECKING:
    from gpuclust.estimators.base import Clusterer

NEGLIGIBLE = 0.02  # of the strongest column's share

_VERDICTS = {"distinct": "distinct groups", "continuum": "slices of a continuum", "none": "no structure"}


class Findings(NamedTuple):
    """A model that was told k has no `verdict`. `ignored` holds each left-out column with the reason."""

    headline: str
    verdict: str | None
    reason: str
    runner_up: int | None
    ignored: list[tuple[str, str]]


def state_findings(model: "Clusterer", profile: Profile) -> Findings:
    verdict = getattr(model, "verdict_", None)
    told = "The number of clusters was set beforehand, and not tested against the data."
    return Findings(
        f"{text.counted(model.n_clusters_, 'cluster')} in {text.counted(profile.n_rows, 'row')}",
        verdict and _VERDICTS[verdict],
        text.printable(getattr(model, "reason_", told)),
        getattr(model, "runner_up_", None),
        [
            (name_of(column), "as asked" if column.reason == CHOSEN else text.printable(column.reason))
            for column in model._fitted.schema.columns
            if column.kind == "ignored"
        ],
    )


def main_drivers(profile: Profile, most: int) -> list[tuple[str, float]]:
    """The names and shares of the columns that matter most."""
    least = NEGLIGIBLE * profile.drivers["share"].max()
    pairs = zip(profile.leading(most), profile.drivers["share"], strict=False)
    return [(name_of(contrast.column), share) for contrast, share in pairs if share > least]
