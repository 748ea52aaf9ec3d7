"""The result in a few sentences, and on one screen. Nothing in a table is read as markup."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console
from rich.text import Text

from gpuclust.report import text
from gpuclust.report.contrasts import SHORT, name_of
from gpuclust.report.profile import Profile
from gpuclust.table.kinds import CHOSEN, NEAR_COPY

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


SMALLEST_SCREEN, LARGEST_SCREEN = 24, 30
WIDEST = 120
SPARE_LINES = 2  # for the prompt, and a line of the caller's
MOST_TRAITS = 4
MOST_REASONS = 4
TRAIT_INDENT = 11


def print_summary(console: Console, model: "Clusterer", profile: Profile) -> None:
    """Print k, the verdict and its reason, the clusters, and what was ignored and why."""
    width = min(console.width, WIDEST)
    height = min(max(console.height, SMALLEST_SCREEN), LARGEST_SCREEN) - SPARE_LINES
    findings = state_findings(model, profile)

    def wrapped(line: Text, most: int) -> list[Text]:
        lines = list(line.wrap(console, width))
        return lines if len(lines) <= most else [*lines[: most - 1], Text.assemble(lines[most - 1], " …")]

    headline = Text(findings.headline + (f": {findings.verdict}" if findings.verdict else ""), "bold")
    runner_up = f" Runner-up: {text.counted(findings.runner_up, 'cluster')}." if findings.runner_up else ""
    top = [headline, *wrapped(Text(findings.reason + runner_up), 4), Text()]
    bottom = [Text(), *_drivers(profile, width), *_ignored(findings, width)]
    for note in profile.notes:
        bottom += wrapped(Text(note), 2)
    for line in [*top, *_clusters(profile, width, height - len(top) - len(bottom)), *bottom]:
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
        console.print(line, soft_wrap=True)


def _clusters(profile: Profile, width: int, room: int) -> list[Text]:
    """A line for each cluster and as many traits as there is room for, or else the largest clusters."""
    clusters, room = profile.clusters, room - 1
    shown = clusters if len(clusters) <= room else clusters.nlargest(room - 1, "size").sort_index()
    traits = min(max(room // len(clusters) - 1, 0), MOST_TRAITS)
    heading = "Weight" if profile.weighted else "Rows"
    digits = max(len(heading), *(len(text.amount(size)) for size in shown["size"]))
    lines = [Text(f"Cluster  {heading:>{digits}}  Share  Name", "bold")]
    for cluster, name, size, share in shown.itertuples():
        figures = f"{cluster:>7}  {text.amount(size):>{digits}}  {text.percent(share):>5}  "
        lines.append(Text.assemble(figures, (name, "bold" if traits else "")))
        also = [(f"also {label}", why) for label, why in profile.traits_of(cluster, False)[: int(traits > 1)]]
        for label, evidence in profile.traits_of(cluster)[: traits - len(also)] + also:
            label = text.shortened(label, max(width - TRAIT_INDENT - len(evidence) - 3, 20))
            lines.append(Text.assemble(" " * TRAIT_INDENT, label, (f" ({evidence})", "dim")))
    if hidden := len(clusters) - len(shown):
        share = text.percent(1 - shown["share"].sum())
        lines.append(
            Text(f"{'…':>7}  and {hidden:,} smaller clusters with {share} in all; the report has more")
        )
    return lines


def _drivers(profile: Profile, width: int) -> list[Text]:
    drivers = [
        f"{text.shortened(name, SHORT)} {text.percent(share)}" for name, share in main_drivers(profile, 5)
    ]
    while len(", ".join(drivers)) > width - len("Driven by: ") and len(drivers) > 1:
        drivers.pop()
    return [Text.assemble(("Driven by: ", "bold"), ", ".join(drivers))] if drivers else []


def _ignored(findings: Findings, width: int) -> list[Text]:
    """A line for each reason. When there are many, their details go, and then the last share a line."""
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    crowded = len({reason for _, reason in findings.ignored}) > MOST_REASONS
    for name, reason in findings.ignored:
        if crowded:
            reason = (
                f"{NEAR_COPY} of another column" if reason.startswith(NEAR_COPY) else reason.split(":")[0]
            )
            if reason not in by_reason and len(by_reason) >= MOST_REASONS:
                reason = "other reasons"
        by_reason[reason].append(text.shortened(name, SHORT))
    lines: list[Text] = []
    for reason, names in by_reason.items():
        room, count = width - len(f"Ignored:  and 999 more ({reason})"), min(len(names), width // 3)
        while len(", ".join(names[:count])) > room and count > 1:
            count -= 1
        more = f" and {len(names) - count:,} more" if count < len(names) else ""
        heading = " " * 9 if lines else "Ignored: "
        lines.append(Text.assemble((heading, "bold"), f"{', '.join(names[:count])}{more} ({reason})"))
    return lines
