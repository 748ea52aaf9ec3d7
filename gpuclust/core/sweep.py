"""The descending loop: cluster, remove one cluster, cluster again from what is left."""

from dataclasses import dataclass
from typing import NamedTuple

from gpuclust import progress
from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.measure import Measure
from gpuclust.core.removal import DissolveWorst, MergeClosest, Removal
from gpuclust.core.statistics import Statistics

REMOVALS = ("merge", "sbae")


@dataclass(frozen=True)
class Settings:
    """What the user asked of a search for k. `k_max` is None when the search may set its own ceiling."""

    k_min: int = 1
    k_max: int | None = None
    removal: str = "merge"
    criterion: str = "auto"
    sigma: float = 0.05
    init: str | Rows = "k-means++"
    n_init: int = 1
    max_iter: int = 100
    seed: int = 0


class Level(NamedTuple):
    """The solution at one k, and which cluster then went into which (None at the last level)."""

    solution: Solution
    merge: tuple[int, int] | None = None


def sweep(
    table: Partitions,
    measure: Measure,
    start: Statistics,
    lowest_k: int,
    settings: Settings,
    tolerance: float = 0.0,
) -> dict[int, Level]:
    """A level for every k from that of `start` down to `lowest_k`, on the host, largest k first.

    It begins lower if the table has fewer distinct rows than `start` has prototypes.
    """
    remove: Removal = (
        DissolveWorst(table, measure, settings.sigma) if settings.removal == "sbae" else MergeClosest(measure)
    )
    levels: dict[int, Level] = {}
    highest_k = start.k
    while True:
        progress.report(f"Trying {start.k} clusters", highest_k - start.k, highest_k - lowest_k + 1)
        solution = refine(table, measure, start, settings.max_iter, tolerance)
        if solution.k <= lowest_k:
            return {**levels, solution.k: Level(solution)}
        start, removed, into = remove(solution)
        levels[solution.k] = Level(solution, (removed, into))
