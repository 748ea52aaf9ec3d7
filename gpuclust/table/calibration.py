"""Fitting a numeric column's `Ruler` to its sample and its survey."""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table.cells import Numbers
from gpuclust.table.ruler import WILD, Ruler, shifted
from gpuclust.table.scaling import robust_scale
from gpuclust.table.survey import Answer

FAR_FROM_ZERO = 2.0**20  # spreads, past which a column is measured from one of its own values


class Sample:
    """The sampled numbers of one column, with their rows' weights."""

    def __init__(self, numbers: Numbers, weights: NDArray[np.float64] | None) -> None:
        self.numbers, self.row_weights = numbers, weights
        values = numbers.values.view(np.uint8) if numbers.values.dtype.kind == "b" else numbers.values
        present = numbers.present() if numbers.extent.missing else slice(None)
        if weights is None:
            self.sorted = np.sort(values[present])
            self.weights = _ones(len(self.sorted))
        else:
            order = np.argsort(values[present], kind="stable")
            self.sorted, self.weights = values[present][order], weights[present][order]

    @cached_property
    def n_distinct(self) -> int:
        return int(np.count_nonzero(self.sorted[1:] != self.sorted[:-1])) + (len(self.sorted) > 0)

    @cached_property
    def whole(self) -> bool:
        values = self.sorted
        return values.dtype.kind != "f" or bool((values == np.rint(values)).all())

    @cached_property
    def frame(self) -> tuple[Any, float]:
        """A typical value, and a typical distance from it."""
        count = len(self.sorted)
        if not count:
            return 0, 1.0
        least, lower, middle, upper, most = self.sorted[
            [0, count // 4, count // 2, count - 1 - count // 4, count - 1]
        ].tolist()
        distance = max(upper - middle, middle - lower) or max(most - middle, middle - least) or 1
        return middle, math.ldexp(1.0, max(-1000, math.frexp(min(distance, 1e308))[1] - 1))

    def tamed(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Values in that frame, small enough to square."""
        middle, unit = self.frame
        with np.errstate(over="ignore"):
            tamed: NDArray[np.float64] = shifted(values, middle) / unit
        return np.minimum(np.maximum(tamed, -1e100, out=tamed), 1e100, out=tamed)


def fit_ruler(sample: Sample, answer: Answer, scale: str | None, name: Hashable) -> Ruler:
    """The robust scale comes from the sample, and the others from all rows."""
    if answer.low > answer.high:
        return Ruler(0, 0.0, 1.0, sd=0.0)
    (middle, unit), values = sample.frame, sample.tamed(sample.sorted)
    low, high = -WILD, WILD
    if answer.low == answer.high:
        middle, centre, spread = answer.low, 0.0, 1.0
    elif scale == "robust":
        found = robust_scale(values, sample.weights)
        centre, spread = found.centre * unit, found.spread * unit
        low = max(low, (found.low - found.centre) / found.spread)
        high = min(high, (found.high - found.centre) / found.spread)
    else:
        centre, spread = _plain_scale(answer, middle, scale, name)
    if not 1e-307 < spread < math.inf:
        raise InputError(f"column {name!r} spans more, or less, than float64 can scale; rescale it")
    if abs(middle) > FAR_FROM_ZERO * min(spread, answer.high - answer.low or spread):
        ruler = Ruler(middle, centre, spread, low, high)
    else:
        ruler = Ruler(0, middle + centre, spread, low, high)
    least, most = (min(max(ruler.place(end), -WILD), WILD) for end in (answer.low, answer.high))
    mean = sd = 0.0
    if len(values) and answer.low < answer.high:
        encoded = np.minimum(np.maximum((values - centre / unit) * (unit / spread), low), high)
        shares = sample.weights / sample.weights.sum()
        mean = float(shares @ encoded)
        sd = math.sqrt(max(0.0, float(shares @ (encoded * encoded)) - mean * mean))
    return replace(ruler, least=least, most=most, mean=mean, sd=sd)


def _plain_scale(answer: Answer, middle: float, scale: str | None, name: Hashable) -> tuple[float, float]:
    assert answer.moments is not None
    _, low, mean, sd = answer.moments
    width = float(answer.high - answer.low)
    if not 0 < sd <= width < math.inf:
        return 0.0, math.inf
    if scale is None and not 1 / WILD < width < WILD:
        raise InputError(f"column {name!r} spans {width:.3g}, which float32 cannot square; use another scale")
    # Rounding off the last bits of these sums makes them the same however the rows were split.
    step = math.ldexp(1.0, math.frexp(sd)[1] - 30)
    spread = {"zscore": round(sd / step) * step, "minmax": width, None: 1.0}[scale]
    return round((mean + (low - middle)) / step) * step, spread


@lru_cache(maxsize=1)
def _ones(count: int) -> NDArray[np.float64]:
    """Equal weights, shared among columns."""
    ones = np.ones(count)
    ones.flags.writeable = False
    return ones
