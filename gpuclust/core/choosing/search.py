"""The search for k: sweep, score every level, choose one."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpuclust.backends.partitions import Partitions
from gpuclust.core import validity
from gpuclust.core.fixed_k import refine_table
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.seeding import seed_prototypes
from gpuclust.core.sweep import Level, Settings, sweep

Verdict = Literal["distinct", "continuum", "none"]

CRITERIA = ("auto", "cum", "silhouette", "calinski_harabasz", "bic")
FIRST_CEILING = 32
SILHOUETTE_ROWS = 2_500
SWEEP_TOLERANCE = 1e-4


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
    levels: dict[int, Level]
    scores: dict[str, dict[int, float]]
    k: int
    runner_up: int | None
    verdict: Verdict
    reason: str
    at_ceiling: bool


def search(table: Partitions, sample: Sample, measure: Measure, settings: Settings) -> Choice:
    """Sweep and choose. `measure` is on the table's backend."""
    published = settings.removal == "sbae"  # exact by definition, so never on a sample
    on_sample = not (sample.whole or published)
    stage, stage_measure = (sample.table, measure.on(sample.columns)) if on_sample else (table, measure)
    root = math.isqrt(table.n_rows)
    ceiling = settings.k_max or max(settings.k_min, root if published else min(FIRST_CEILING, root + 4))
    start = seed_prototypes(sample, measure, ceiling, settings.init, settings.seed)
    levels = sweep(stage, stage_measure, start, 1, settings, 0.0 if published else SWEEP_TOLERANCE)

    scores = score_levels(levels, sample, measure, settings.seed)
    sign = -1 if settings.criterion == "bic" else 1
    merit = scores["sharpness" if settings.criterion == "auto" else settings.criterion]
    candidates = [k for k in sorted(levels) if k >= settings.k_min and not math.isnan(merit[k])]
    ranked = sorted(candidates, key=lambda k: -sign * merit[k]) or [min(max(levels), settings.k_min)]
    k = ranked[0]
    if on_sample:
        refined = refine_table(table, measure, levels[k].solution, settings.max_iter)
        levels = {
            j: Level(level.solution.scaled(sample.expansion), level.merge) for j, level in levels.items()
        }
        levels[k] = Level(refined, levels[k].merge)
    runner_up = ranked[1] if len(ranked) > 1 else None
    verdict: Verdict = "none" if k == 1 else "continuum"
    reason = f"The score is best at {k} clusters."
    return Choice(measure.on_host(), levels, scores, k, runner_up, verdict, reason, k == settings.k_max)


def score_levels(
    levels: dict[int, Level], sample: Sample, measure: Measure, seed: int
) -> dict[str, dict[int, float]]:
    rows, cpu = sample.smaller(SILHOUETTE_ROWS, seed).rows, sample.backend
    scores: dict[str, dict[int, float]] = {}
    scatter = {}
    for k, (solution, _) in levels.items():
        clusters = solution.clusters
        measure = measure.on(clusters.columns)
        labels = cpu.nearest(rows, measure.costs(solution.prototypes))[0]
        scatter[k] = float(measure.scatter(clusters).sum())
        for name, value in {
            "cum": validity.category_utility(clusters, measure),
            "silhouette": validity.silhouette(cpu, rows, labels, clusters, measure),
            "calinski_harabasz": validity.calinski_harabasz(clusters, measure),
            "bic": validity.bic(clusters),
        }.items():
            scores.setdefault(name, {})[k] = value
    floor, top = 1e-9 * scatter[1] + 1e-300, max(levels)
    gain = {
        k: max(float(np.log((scatter[k - 1] + floor) / (scatter[k] + floor))), 1e-3)
        for k in range(2, top + 1)
    }
    scores["sharpness"] = {
        k: gain[k] / max(gain[j] for j in range(k + 1, top + 1)) if 2 <= k <= top - 3 else math.nan
        for k in levels
    }
    return scores
