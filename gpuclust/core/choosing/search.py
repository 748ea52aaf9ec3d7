"""The search for k: look for separate groups, or else for the sharpest level of a sweep, and judge it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuclust import progress
from gpuclust.backends.partitions import Partitions
from gpuclust.core import validity
from gpuclust.core.choosing.borders import FEWEST_ROWS, LEAST_SAVING, Borders, borders
from gpuclust.core.choosing.criteria import CRITERIA, SILHOUETTE_ROWS, Scores, ranking, sharpness
from gpuclust.core.choosing.dependence import columns_are_related
from gpuclust.core.choosing.groups import find_groups, with_rare_groups
from gpuclust.core.choosing.levels import TOLERANCE, Levels, Stage
from gpuclust.core.choosing.pieces import FIRST_PIECES
from gpuclust.core.choosing.verdict import Verdict, explain
from gpuclust.core.distinct import Pool
from gpuclust.core.likelihood import SURVEY_ROWS, Likelihood
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.measure import Measure, balanced_gamma
from gpuclust.core.sampling import Sample, sample_size
from gpuclust.core.statistics import Statistics
from gpuclust.core.sweep import Level, Settings


@dataclass(frozen=True)
class Choice:
    """The outcome of a search, on the host and at the weight of the whole table.

    Level `k` is fitted to all rows, the others perhaps to a sample. `scores` has each criterion by k.
    `at_ceiling` says that a higher `k_max` might have given another answer.
    """

    measure: Measure
    levels: Levels
    scores: Scores
    k: int
    runner_up: int | None
    verdict: Verdict
    reason: str
    at_ceiling: bool


def search(table: Partitions, sample: Sample, pool: Pool, measure: Measure, settings: Settings) -> Choice:
    """Find k. `measure` is on the table's backend. Only the exact sweep, by SBAE, starts from `sample`."""
    searcher = _Searcher(table, sample, pool, measure, settings)
    k_min, k_max, grounds = settings.k_min, settings.k_max, settings.criterion
    if grounds == "auto":
        levels, wanted, grounds = searcher.by_default_rule()
        found, scores = wanted > 1, searcher.scores(levels)
        # No runner-up from far above the answer, where gains are small and their ratios are noise.
        ranked = [k for k in ranking(scores["sharpness"], k_min) if found and k <= 2 * wanted + 1]
    else:
        found, levels = searcher.related or searcher.separate.k > 1, searcher.sweep(1)
        scores, published = searcher.scores(levels), searcher.exact and grounds == "cum"
        ranked = ranking(scores[grounds], k_min, grounds == "bic") if found or published else []
        wanted = ranked[0] if ranked else 1
    cramped = grounds in CRITERIA and not searcher.exact and FIRST_PIECES <= wanted == max(levels)
    levels = {k: level for k, level in levels.items() if k <= (k_max or k)}
    k = min((k for k in levels if k >= max(wanted, k_min)), default=max(levels))
    grounds = "k_min" if k > wanted else "k_max" if k < wanted else grounds
    runner_up = next((other for other in ranked if other != k and other in levels), None)
    parted = grounds == "groups" and (searcher.groups.separate or searcher.groups.clusters.k == 1)
    verdict: Verdict = (
        "none" if not found else "distinct" if parted or searcher.distinct(levels[k]) else "continuum"
    )
    reason = explain(
        verdict, k, "k" if k_min == k_max else grounds, table.n_rows, all_equal=len(pool.rows) == 1
    )
    scores = {name: {j: by_k[j] for j in levels} for name, by_k in scores.items()}
    if not searcher.exact:
        levels = {j: each._replace(solution=searcher.enlarged(each.solution)) for j, each in levels.items()}
        levels[k] = Level(finish(table, measure, levels[k].solution, settings.max_iter), levels[k].merge)
    at_ceiling = k_min < k == k_max if k_max else cramped
    return Choice(measure.on_host(), levels, scores, k, runner_up, verdict, reason, at_ceiling)


def finish(table: Partitions, measure: Measure, solution: Solution, max_iter: int) -> Solution:
    """A level of the sweep, carried on with all rows."""
    progress.report(f"Refining {solution.k} clusters on all rows")
    refined = refine(table, measure, solution.prototypes, max_iter, TOLERANCE / 10)
    return refined if refined.k == solution.k else solution


@dataclass
class _Searcher:
    """Groups are sought, and levels compared, by likelihood whatever the measure. `sample` may grow."""

    table: Partitions
    seeds: Sample
    pool: Pool
    given: Measure
    settings: Settings

    def __post_init__(self) -> None:
        asked, self.exact = (
            max(self.settings.k_min, self.settings.k_max or 1),
            self.settings.removal == "sbae",
        )
        self.sample = self.pool.sample(SURVEY_ROWS if asked <= 4 * FIRST_PIECES else sample_size(asked))
        plain = replace(self.given.euclidean(), gamma=balanced_gamma(self.sample.total))
        judge = self.given if isinstance(self.given, Likelihood) else Likelihood.of(plain, self.sample)
        self.likelihood = replace(judge, row_weight=1.0).on(self.sample.columns)

    @property
    def stage(self) -> Stage:
        if self.exact:
            return Stage(self.table, self.seeds, self.given, self.settings)
        measure = self.likelihood if self.given.dissimilarity.shaped else self.given.on(self.sample.columns)
        return Stage(self.sample.table, self.sample, measure, self.settings)

    @cached_property
    def related(self) -> bool:
        return columns_are_related(self.sample, self.likelihood)

    @cached_property
    def groups(self) -> Borders:
        found, self.sample = find_groups(self.pool, self.sample, self.likelihood)
        self.likelihood = self.likelihood.on(self.sample.columns)
        return found

    @property
    def separate(self) -> Statistics:
        """The groups, or one cluster if they are pieces of a mass. In unrelated columns, many are a grid."""
        clusters = self.groups.clusters
        return clusters if self.groups.separate or (clusters.k > 3 and not self.related) else clusters.total()

    def by_default_rule(self) -> tuple[Levels, int, str]:
        """The levels, the best k, and the grounds for it."""
        levels: Levels = {}
        clusters, grounds = self.separate, "groups"
        if clusters.weights.max() > 0.75 * (n := clusters.weights.sum()) and self.related:
            levels, many = self.sweep(1), self.groups.clusters
            k = (ranking(self.sharpness(levels, many), 2) or [1])[0]
            # Groups that overlap still win if twice as many clusters would save no more than chance.
            finer = self.shapes(levels[min(2 * many.k, max(levels))])
            if k < many.k and self.nats(many) - self.nats(finer) < many.k * self.likelihood.n_parameters / 2:
                k = many.k
            slices = many if k == many.k > 2 or k not in levels else self.shapes(levels[k])
            # One large group beside small ones may be a mass with outliers. Then slices fit far better.
            if clusters.k == 1 or self.nats(slices) < self.nats(clusters) - LEAST_SAVING * n:
                clusters, grounds = slices, grounds if slices is many else "auto"
        answer, self.sample = with_rare_groups(self.table, self.pool, self.sample, self.likelihood, clusters)
        self.likelihood, k = self.likelihood.on(self.sample.columns), answer.k
        if grounds == "groups" or answer is not clusters:
            levels = levels or self.sweep(k + 1)
            if k + 1 in levels:  # its merge no longer leads to the next level
                levels[k + 1] = Level(levels[k + 1].solution)
            levels |= self.stage.merges(answer.scaled(self.sample.expansion if self.exact else 1))
        return levels, k, grounds

    def sweep(self, lowest_k: int) -> Levels:
        k_min, k_max, n = self.settings.k_min, self.settings.k_max, int(self.sample.layout.total_weight)
        top = max(k_min, k_max or 1, min(FIRST_PIECES, max(math.isqrt(n) + 2, n // FEWEST_ROWS)))
        if self.exact:
            top = k_max or max(k_min, math.isqrt(self.table.n_rows))
        elif self.settings.criterion != "auto" or not isinstance(self.settings.init, str):
            top = k_max or max(top, 3 * self.separate.k // 2)
        return self.stage.sweep(top, lowest_k) if top >= lowest_k else {}

    def shapes(self, level: Level) -> Statistics:
        """A level's clusters as the likelihood sees them in the sample."""
        if (measure := self.stage.measure) is self.likelihood:
            return level.solution.clusters
        clusters = self.likelihood.adopt(self.sample.table, level.solution.prototypes, measure)
        return clusters[clusters.weights > 0]

    def sharpness(self, levels: Levels, *others: Statistics) -> dict[int, float]:
        shapes = {each.k: each for each in others} | {k: self.shapes(level) for k, level in levels.items()}
        return sharpness({k: self.nats(each) for k, each in shapes.items()}, self.likelihood)

    def nats(self, clusters: Statistics) -> float:
        return float(self.likelihood.entropies(clusters).sum())

    def scores(self, levels: Levels) -> Scores:
        size, seed, measure = SILHOUETTE_ROWS, self.settings.seed, self.stage.measure
        rows = self.seeds.smaller(size, seed) if self.exact else self.pool.sample(size)
        by_k = {k: validity.classical_scores(level.solution, rows, measure) for k, level in levels.items()}
        scores = {name: {k: by_k[k][name] for k in levels} for name in CRITERIA[1:]}
        return scores | {"sharpness": self.sharpness(levels)}

    def distinct(self, level: Level) -> bool:
        """Whether most rows are in clusters that stand clear of the others."""
        found = borders(self.sample, self.likelihood, self.shapes(level))
        return bool(np.average(found.clear, weights=found.clusters.weights) > 0.5)

    def enlarged(self, solution: Solution) -> Solution:
        """From the sample's weight and columns to the table's."""
        factor, columns = self.sample.expansion, self.given.columns.host
        first, last = (
            Statistics(x.values * factor, columns) for x in (solution.prototypes, solution.clusters)
        )
        return replace(solution, prototypes=first, clusters=last, inertia=solution.inertia * factor)
