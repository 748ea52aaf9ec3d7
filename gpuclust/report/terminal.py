"""The result on one screen. Everything is printed as `Text`, so nothing in a table is read as markup."""

from collections import defaultdict
from typing import Any

from rich.console import Console
from rich.text import Text

from gpuclust.report import text
from gpuclust.report.profile import Profile
from gpuclust.report.traits import SHORT
from gpuclust.table.kinds import NEAR_COPY

SMALLEST_SCREEN, LARGEST_SCREEN = 24, 30
WIDEST = 120
SPARE_LINES = 2  # for the prompt, and a line of the caller's
MOST_TRAITS = 4
MOST_REASONS = 4
TRAIT_INDENT = 11


def print_summary(console: Console, model: Any, profile: Profile | None = None) -> None:
    """Print k, the verdict and its reason, the clusters, and what was ignored and why, on one screen.

    Parameters
    ----------
    console : rich.console.Console
    model : fitted estimator
    profile : Profile, optional
        ``model.profile(X)``, which adds what only the table can tell.

    Examples
    --------
    >>> import gpuclust
    >>> from rich.console import Console
    >>> model = gpuclust.KPrototypes(2).fit({"age": [21, 23, 25, 61, 64]})
    >>> print_summary(Console(), model)  # doctest: +ELLIPSIS
    2 clusters in 5 rows
    ...
    """
    profile = Profile.of(model, profile)
    width = min(console.width, WIDEST)
    height = min(max(console.height, SMALLEST_SCREEN), LARGEST_SCREEN) - SPARE_LINES

    def wrapped(line: Text, most: int) -> list[Text]:
        lines = list(line.wrap(console, width))
        return lines if len(lines) <= most else [*lines[: most - 1], Text.assemble(lines[most - 1], " …")]

    headline = Text(profile.headline + (f": {profile.verdict}" if profile.verdict else ""), "bold")
    runner_up = f" Runner-up: {text.counted(profile.runner_up, 'cluster')}." if profile.runner_up else ""
    top = [headline, *wrapped(Text(profile.reason + runner_up), 4), Text()]
    bottom = [Text(), *_drivers(profile, width), *_ignored(profile.ignored, width)]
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
    outcomes = [  # a column for each of the first few
        [text.shortened(view.title, SHORT), *(view.briefly(at) for at in shown.index)]
        for view in profile.outcome_views[: 1 + (width >= 100)]
    ]
    columns = [
        ["Cluster", *map(str, shown.index)],
        [heading, *map(text.amount, shown["size"])],
        ["Share", *map(text.percent, shown["share"])],
        *outcomes,
    ]
    header, *figures = text.aligned(list(zip(*columns, strict=True)), ">" * len(columns))
    lines = [Text(f"{header}  Name", "bold")]
    for cluster, name, own in zip(shown.index, shown["name"], figures, strict=True):
        lines.append(Text.assemble(f"{own}  ", (text.printable(name), "bold" if traits else "")))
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
    heading, drivers = "Variation explained: ", profile.main_drivers(5)
    parts = [f"{text.shortened(name, SHORT)} {text.percent(explained)}" for name, _, explained in drivers]
    average = f"{text.percent(profile.explained)} on average; " * (len(profile.drivers) > 1)
    while len(heading + average + ", ".join(parts)) > width and len(parts) > 1:
        parts.pop()
    return [Text.assemble((heading, "bold"), average, ", ".join(parts))] if parts else []


def _ignored(ignored: list[tuple[str, str]], width: int) -> list[Text]:
    """A line for each reason. When there are many, their details go, and then the last share a line."""
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    crowded = len({reason for _, reason in ignored}) > MOST_REASONS
    for name, reason in ignored:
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
