"""The search for k: test for structure, weigh the columns, sweep, choose a level and judge it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gpuclust.backends.partitions import Partitions
from gpuclust.core.choosing.criteria import (
    CRITERIA,
    EXACT,
    LOOKAHEAD,
    Scores,
    ranking,
    score_levels,
    sharpness,
)
from gpuclust.core.choosing.evidence import Evidence
from gpuclust.core.choosing.observations import draw_observations
from gpuclust.core.choosing.rule import apply_rule
from gpuclust.core.choosing.spectrum import has_strong_direction
from gpuclust.core.choosing.surveyor import Surveyor
from gpuclust.core.choosing.verdict import Verdict, explain
from gpuclust.core.choosing.weights import find_structure, learn_measure
from gpuclust.core.fixed_k import refine_table
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.seeding import seed_prototypes
from gpuclust.core.statistics import Statistics
from gpuclust.core.sweep import Level, Settings, sweep
from gpuclust.hashing import derive_seed
from gpuclust.limits import MAX_PROTOTYPE_CELLS

__all__ = ["CRITERIA", "Choice", "search"]

FIRST_CEILING = 32
DOUBTFUL_CEILING = 128  # as far as a mere hint widens the search
LAST_CEILING = 256
ROWS_A_CLUSTER = 5  # on average, at the top of a sweep
NEAR_CEILING = 0.7
TIGHT = 0.2
SWEEP_TOLERANCE = 1e-4

Levels = dict[int, Level]


@dataclass(frozen=True)
class Choice:
    """The outcome of a search, on the host and at the weight of the whole table.

    Attributes
    ----------
    measure : what every level was clustered with, learned column weights included.
    levels : by k. The chosen one is fitted to all rows, the others perhaps to a sample.
    scores : for each criterion, its value at each k.
    at_ceiling : whether a higher `k_max` might have given another answer.
    """

    measure: Measure
    levels: Levels
    scores: Scores
    k: int
    runner_up: int | None
    verdict: Verdict
    reason: str
    at_ceiling: bool


def search(table: Partitions, sample: Sample, measure: Measure, settings: Settings) -> Choice:
    """Sweep and choose. `measure` is on the table's backend."""
    searcher = _Searcher(table, sample, measure, settings)
    for ceiling in searcher.ceilings():
        swept = searcher.best_sweep(ceiling)
        outcome = searcher.rank(swept)
        if not (outcome.cramped or (outcome.doubtful and ceiling < DOUBTFUL_CEILING)):
            break

    levels = {k: level for k, level in outcome.levels.items() if k <= (settings.k_max or k)}
    k = min(outcome.ranked[0], max(levels))
    runner_up = next((other for other in outcome.ranked if other != k and other in levels), None)
    at_ceiling = settings.k_min < k == settings.k_max if settings.k_max else outcome.cramped
    verdict = searcher.verdict(levels[k])
    grounds = "k_max" if k == settings.k_max and k < outcome.ranked[0] else outcome.grounds
    all_equal = not searcher.surveyor.unexplained(levels[1].solution.clusters)
    reason = explain(verdict, k, grounds, table.n_rows, all_equal)
    # Of the sweep as it first ran: a level put in for its gaps would show as a false drop.
    sharp = sharpness(swept, searcher.measure, len(searcher.evidence))
    scores = (outcome.scores or searcher.scores(levels)) | {"sharpness": {j: sharp[j] for j in levels}}

    if searcher.stage is not table:
        refined = refine_table(table, searcher.measure, levels[k].solution, settings.max_iter)
        levels = {
            j: Level(level.solution.scaled(sample.expansion), level.merge) for j, level in levels.items()
        }
        levels[k] = Level(refined, levels[k].merge)
    return Choice(searcher.measure.on_host(), levels, scores, k, runner_up, verdict, reason, at_ceiling)


class _Outcome(NamedTuple):
    """One sweep, its candidates with the best first, and what ranked them.

    It is `cramped` if the answer is near its top, and `doubtful` if something else hints at a larger k.
    """

    levels: Levels
    ranked: list[int]
    grounds: str
    cramped: bool = False
    doubtful: bool = False
    scores: Scores | None = None


class _Searcher:
    """The steps of a search. `stage` is the table, or the sample that stands in for it."""

    def __init__(self, table: Partitions, sample: Sample, given: Measure, settings: Settings) -> None:
        self.sample, self.given, self.settings = sample, given, settings
        self.exact = settings.removal == "sbae"  # by definition, so never on a sample
        self.as_published = self.exact and settings.criterion == "cum"  # no verdict overrides its k
        self.stage = table if sample.whole or self.exact else sample.table
        on_host = sample.on_host()  # for the tests of structure and gaps
        self.cpu = on_host.backend
        self.evidence = Evidence.draw(on_host.rows, given, settings.seed)
        self.structure = find_structure(self.evidence)
        if not self.structure.found:
            rows = draw_observations(on_host.rows, len(sample.rows), settings.seed)
            self.structure = self.structure._replace(found=has_strong_direction(rows, self.evidence.in_use))
        self.measure = given
        if settings.learn_weights:
            self.measure = learn_measure(given, self.structure, self.evidence, self.cpu, settings.seed)
        self.stage_measure = self.measure if self.stage is table else self.measure.on(sample.columns)

    @cached_property
    def surveyor(self) -> Surveyor:
        return Surveyor(self.evidence, self.cpu, self.measure, self.settings.seed)

    def ceilings(self) -> list[int]:
        """Where successive sweeps start, for as long as the answer is near the top."""
        k_min, k_max, n_rows = self.settings.k_min, self.settings.k_max, len(self.evidence)
        if self.exact:
            return [k_max or max(k_min, math.isqrt(self.stage.n_rows))]
        if k_max and (self.settings.criterion != "auto" or not isinstance(self.settings.init, str)):
            return [k_max]
        # The default rule judges a k by the levels above it, so it looks past the user's ceiling too.
        storable = math.isqrt(2 * MAX_PROTOTYPE_CELLS // self.stage.layout.width)
        roomy = min(storable, max(math.isqrt(n_rows) + LOOKAHEAD, n_rows // ROWS_A_CLUSTER))
        ceilings = [max(min(FIRST_CEILING, roomy), (k_max or k_min) + LOOKAHEAD)]
        while ceilings[-1] < min(roomy, LAST_CEILING):
            ceilings.append(min(2 * ceilings[-1], roomy, LAST_CEILING))
        return ceilings

    def best_sweep(self, ceiling: int) -> Levels:
        """Of `n_init` sweeps, the one whose inertia is lowest over all levels."""
        init, first_seed = self.settings.init, self.settings.seed
        repeats = self.settings.n_init if isinstance(init, str) and init != "cao" else 1
        seeds = [first_seed, *(derive_seed(first_seed, "sweep", repeat) for repeat in range(1, repeats))]
        starts = (seed_prototypes(self.sample, self.measure, ceiling, init, seed) for seed in seeds)
        return min(
            map(self._sweep, starts),
            key=lambda levels: (-len(levels), sum(level.solution.inertia for level in levels.values())),
        )

    def scores(self, levels: Levels) -> Scores:
        return score_levels(levels, self.sample, self.measure, self.given, self.settings.seed)

    def rank(self, levels: Levels) -> _Outcome:
        criterion, k_min = self.settings.criterion, self.settings.k_min
        if not (self.structure.found or self.as_published):
            return _Outcome(levels, [k_min], "k_min")
        if criterion == "auto":
            return self._by_default_rule(levels)
        scores = self.scores(levels)
        ranked = ranking(scores[criterion], k_min, lower_is_better=criterion == "bic") or [k_min]
        return _Outcome(levels, ranked, criterion, self._near_ceiling(ranked[0], levels), scores=scores)

    def verdict(self, level: Level) -> Verdict:
        if not self.structure.found:
            return "none"
        clusters = level.solution.clusters
        borders = self.surveyor.borders(clusters)
        # k slices of a line leave 1 / k^2 of its scatter. Far less shows gaps in rows too few to count them.
        tight = self.surveyor.unexplained(clusters) < TIGHT / clusters.k**2
        return "distinct" if borders and (borders.distinct or tight) else "continuum"

    def _by_default_rule(self, levels: Levels) -> _Outcome:
        ranked, groups, by_gaps, doubtful = apply_rule(levels, self.surveyor)
        k_min, grounds = self.settings.k_min, "gaps" if by_gaps else "auto"
        cramped = self._near_ceiling(ranked[0], levels)
        if groups is not None:
            levels = self._through(levels, groups)
        if ranked[0] < k_min:
            ranked, grounds = [k_min, *ranked], "k_min"
        # No runner-up from far above the answer, where gains are small and their ratios are noise.
        ranked = [k for k in ranked if k_min <= k <= 2 * ranked[0] + 1]
        return _Outcome(levels, ranked, grounds, cramped, doubtful and not self._exhausted(levels))

    def _through(self, levels: Levels, groups: Statistics) -> Levels:
        """The sweep, taken up again from `groups` if its own level of that size cuts through one."""
        borders = self.surveyor.borders(levels[groups.k].solution.clusters)
        if borders is not None and borders.isolated.all():
            return levels
        if groups.k + 1 in levels:  # its merge no longer leads to the next level
            levels = levels | {groups.k + 1: Level(levels[groups.k + 1].solution)}
        return levels | self._sweep(Statistics(groups.values, self.sample.columns.host))

    def _sweep(self, start: Statistics) -> Levels:
        tolerance = 0.0 if self.exact else SWEEP_TOLERANCE
        return sweep(self.stage, self.stage_measure, start, 1, self.settings, tolerance)

    def _exhausted(self, levels: Levels) -> bool:
        """Whether every distinct row has a cluster of its own at the top."""
        return self.surveyor.unexplained(levels[max(levels)].solution.clusters) < EXACT

    def _near_ceiling(self, k: int, levels: Levels) -> bool:
        return k > NEAR_CEILING * max(levels) and not (self.as_published or self._exhausted(levels))
