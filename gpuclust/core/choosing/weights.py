"""Whether the table has any structure, and how much each column should count in the search for it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.contract import Backend
from gpuclust.core.choosing.dependence import dependence
from gpuclust.core.choosing.evidence import Evidence
from gpuclust.core.choosing.surveyor import Surveyor
from gpuclust.core.choosing.valleys import columns_with_valleys
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.hashing import derive_seed, sample_positions

LEAST_WEIGHT = 1e-3

# Categories count 3 times the share of the numbers' scatter that lies within groups, inside these bounds.
CATEGORY_FACTOR = 3.0
CATEGORY_BOUNDS = (0.004, 5 / 3)
PIECES = 128
ROWS_A_PIECE = 20


class Structure(NamedTuple):
    """`weights` has one entry in (0, 1] for each column, numeric ones first. All are 1 if none is `found`."""

    found: bool
    weights: NDArray[np.float64]


def find_structure(evidence: Evidence) -> Structure:
    """Clusters show either as a relation between columns or as a valley within one."""
    relations, valleys = dependence(evidence), columns_with_valleys(evidence)
    if not (relations.found or valleys.any()):
        return Structure(False, np.ones(len(relations.strength)))
    weights = relations.strength / relations.copies * relations.related * relations.found
    weights /= weights.max() or 1
    weights[np.flatnonzero(valleys)] = 1
    return Structure(True, np.maximum(weights, LEAST_WEIGHT))


def learn_measure(
    measure: Measure, structure: Structure, evidence: Evidence, cpu: Backend, seed: int
) -> Measure:
    """With the structure's weights, except where the user gave one, and a gamma to suit them."""
    if not structure.found:
        return measure
    given = np.concatenate([measure.numeric_weights, measure.categorical_weights])
    numeric, categorical = np.split(np.where(given == 1, structure.weights, given), [len(evidence.columns)])
    measure = replace(measure, numeric_weights=numeric, categorical_weights=categorical)
    if not (numeric.any() and categorical.any()):
        return measure
    factor = CATEGORY_FACTOR * _share_within_groups(evidence.numbers_only(), numeric, cpu, seed)
    return replace(measure, gamma=measure.gamma * float(np.clip(factor, *CATEGORY_BOUNDS)))


def _share_within_groups(numbers: Evidence, weights: NDArray[np.float64], cpu: Backend, seed: int) -> float:
    """How much of the numbers' scatter lies within the separate groups that they form by themselves.

    A column's sd spans all its groups. Among many tight groups, a step to the next one would cost less
    than one unusual category, and the clusters would follow the categories' noise.
    """
    surveyor = Surveyor(
        numbers, cpu, Measure("frequency", Columns(numbers.layout), weights, np.zeros(0)), seed
    )
    count = min(PIECES, 4 + len(numbers) // ROWS_A_PIECE)
    rows = numbers.rows[sample_positions(len(numbers), count, derive_seed(seed, "pieces"))]
    pieces = Statistics.of_rows(rows, surveyor.columns)
    for _ in range(3):
        pieces = surveyor.gather(pieces)
    groups = surveyor.separate_groups(surveyor.borders(pieces))
    return 1.0 if groups is None else surveyor.unexplained(groups)
