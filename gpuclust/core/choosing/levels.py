"""A solution at each k, under the user's measure."""

import math
from typing import NamedTuple

from gpuclust.backends.partitions import Partitions
from gpuclust.core.choosing.pieces import FIRST_PIECES, MOST_PIECES, split
from gpuclust.core.growing import refine_shapes
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.measure import Measure
from gpuclust.core.removal import MergeClosest
from gpuclust.core.sampling import Sample
from gpuclust.core.seeding import seed_prototypes
from gpuclust.core.statistics import Statistics
from gpuclust.core.sweep import Level, Settings, sweep
from gpuclust.hashing import derive_seed
from gpuclust.limits import MAX_PROTOTYPE_CELLS

TOLERANCE = 1e-3  # while levels are compared; the answer gets a tenth of it

type Levels = dict[int, Level]


class Stage(NamedTuple):
    """The rows that are swept, the sample that starts are taken from, and the measure for those rows."""

    table: Partitions
    sample: Sample
    measure: Measure
    settings: Settings

    def sweep(self, top: int, lowest_k: int) -> Levels:
        """Of `n_init` sweeps, the one with the least inertia over all levels. Shapes are added afterwards."""
        table, sample, measure, settings = self
        plain, init = measure.euclidean() if measure.dissimilarity.shaped else measure, settings.init

        def attempt(number: int) -> Levels:
            seed = derive_seed(settings.seed, "sweep", number) if number else settings.seed
            if init == "split" and not number:
                start = split(sample, plain.euclidean().on(sample.columns), sample.total, top).padded(top)
            else:
                start = seed_prototypes(sample, plain, top, "k-means++" if init == "split" else init, seed)
            return sweep(table, plain, start, lowest_k, settings, TOLERANCE * (settings.removal != "sbae"))

        attempts = map(attempt, range(settings.n_init if isinstance(init, str) and init != "cao" else 1))
        levels = min(attempts, key=lambda ks: (-len(ks), sum(each.solution.inertia for each in ks.values())))
        if isinstance(measure, Likelihood):
            for k, (solution, merge) in levels.items():
                start = measure.adopt(table, solution.prototypes)
                shaped = refine_shapes(table, measure, start, settings.max_iter, TOLERANCE)
                levels[k] = Level(shaped if shaped.k == k else self._unrefined(start), merge)
        return levels

    def merges(self, groups: Statistics) -> Levels:
        """A level for the groups, and one after each merge of two. Many clusters are merged unrefined."""
        table, _, measure, settings = self
        levels: Levels = {}
        start, asked = groups.on(measure.columns.host), max(settings.k_max or 0, settings.k_min)
        storable = min(MOST_PIECES // 8, math.isqrt(MAX_PROTOTYPE_CELLS // measure.columns.layout.width))
        while True:
            solution = None
            if start.k <= FIRST_PIECES or start.k in (groups.k, asked):
                solution = refine(table, measure, start, settings.max_iter, TOLERANCE)
            solution = solution if solution and solution.k == start.k else self._unrefined(start)
            if start.k == 1:
                return levels | {1: Level(solution)}
            start, removed, into = MergeClosest(measure.euclidean())(solution)
            if solution.k <= max(storable, asked) or not levels:
                levels[solution.k] = Level(solution, (removed, into))

    def _unrefined(self, clusters: Statistics) -> Solution:
        shared = self.measure.dissimilarity.shared  # then only a pass could tell
        inertia = math.nan if shared else float(self.measure.inertia(*[self.measure.here(clusters)] * 2))
        return Solution(clusters, clusters, inertia, 0, "max_iter")
