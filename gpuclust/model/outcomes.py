"""Columns that are never clustered on, but measured in each cluster: a rate or a mean, with an interval."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.table.formats import Format
from gpuclust.table.values import Floats

CONFIDENCE, NORMAL_QUANTILE = 0.95, 1.959963984540054


class Estimates(NamedTuple):
    """By cluster, and NaN where a cluster has too few values. `lift` is `value` over `overall`."""

    rows: Floats
    value: Floats
    low: Floats
    high: Floats
    overall: float
    lift: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """The rate of one `level` of a column or, with no level, its mean. Arrays are in the internal order.

    Attributes
    ----------
    unit : what is written before and after a number.
    weights : of the rows that have a value.
    evidence : how many rows of equal weight would say as much (Kish's effective size).
    """

    column: Hashable
    level: str | None
    unit: tuple[str, str]
    weights: Floats
    evidence: Floats
    means: Floats
    variances: Floats

    def estimate(self, order: NDArray[np.intp]) -> Estimates:
        """With Wilson's interval for a rate, and Student's for a mean."""
        weights, n = self.weights[order], np.where(self.weights > 0, self.evidence, np.nan)[order]
        value = np.where(weights > 0, self.means[order], np.nan)
        overall = float(self.means @ self.weights / (self.weights.sum() or np.nan))
        if self.level is None:
            from scipy.special import stdtrit

            degrees = np.where(n > 1 + 1e-9, n - 1, np.nan)
            middle, half = (
                value,
                stdtrit(degrees, (1 + CONFIDENCE) / 2) * np.sqrt(self.variances[order] / degrees),
            )
            low, high = middle - half, middle + half
        else:
            prior = NORMAL_QUANTILE**2 / n
            middle = (value + prior / 2) / (1 + prior)
            half = np.sqrt(prior * value * (1 - value) + prior**2 / 4) / (1 + prior)
            low, high = np.where(value == 0, 0, middle - half), np.where(value == 1, 1, middle + half)
        comparable = overall > 0 and not (value < 0).any()  # a ratio of gains to losses means nothing
        return Estimates(weights, value, low, high, overall, value / (overall if comparable else np.nan))


def outcome_table(outcomes: Sequence[Outcome], order: NDArray[np.intp]) -> pd.DataFrame:
    k, found = len(order), [each.estimate(order) for each in outcomes]
    columns: dict[str, Any] = {
        "outcome": [each.column for each in outcomes for _ in range(k)],
        "level": [each.level for each in outcomes for _ in range(k)],
        "cluster": np.tile(np.arange(k), len(outcomes)),
    }
    for at, field in enumerate(Estimates._fields):
        columns[field] = np.array([np.broadcast_to(each[at], k) for each in found]).ravel()
    return pd.DataFrame(columns, copy=False)


def unit_of(format: Format | None) -> tuple[str, str]:
    """What is written before a number of this format, and after it."""
    if format is None:
        return "", ""
    return ("", " s") if format.form == "duration" else (format.prefix, format.suffix)
