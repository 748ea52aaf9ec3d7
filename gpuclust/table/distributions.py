"""The values of many numeric columns at once, sorted, from which their kinds and scales are judged."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.table.matrices import TILE_CELLS, Summary
from gpuclust.table.values import Floats, Numbers
from gpuclust.threads import map_in_threads


class Distributions:
    """Arrays have a line for each column.

    Attributes
    ----------
    cells : the values in row order, less each column's offset. NaN is a missing cell.
    offsets : 0, or a typical value of integers that are too long for float64.
    sorted : the same from the lowest up. The highest value stands in for missing cells, which come last.
    weights : of the sorted values, and 0 for missing cells. One line if it is the same for all columns.
    counts : the cells that are not missing.
    """

    def __init__(self, cells: NDArray[Any], weights: Floats | None, offsets: Sequence[int]) -> None:
        """`weights` are those of the rows, or of each cell."""
        self.cells, self.row_weights, self.offsets = cells, weights, offsets
        self.sorted = _sorted(cells)
        self.weights: Floats = np.ones((1, cells.shape[1]))
        self.counts = np.full(len(cells), cells.shape[1])
        if gaps := not np.isfinite(self.sorted[:, [0, -1]]).all():
            self.cells = np.where(np.isfinite(cells), cells, np.nan)
            self.sorted = _sorted(self.cells)
        if weights is not None:
            order = np.argsort(self.cells, axis=1, kind="stable")
            self.weights = np.take_along_axis(np.broadcast_to(weights, cells.shape), order, axis=1)
        if gaps:
            present = ~np.isnan(self.sorted)
            self.counts, self.weights = present.sum(axis=1), self.weights * present
            self.sorted = np.where(present, self.sorted, np.nan_to_num(self.at(self.counts - 1))[:, None])

    @classmethod
    def of(
        cls,
        columns: Sequence[Numbers],
        weights: Floats | Sequence[Floats] | None,
        offsets: Sequence[int] = (),
    ) -> "Distributions":
        """Columns of the same rows, or each with its own weights. Any `offsets` are taken off already."""
        own_offsets = [numbers.offset for numbers in columns]
        cells = np.full((len(columns), max([1, *map(len, columns)])), np.nan)
        for line, numbers, offset in zip(cells, columns, own_offsets, strict=True):
            line[: len(numbers)] = numbers.measured(offset)
        if isinstance(weights, Sequence):
            padded = [np.pad(own, (0, cells.shape[1] - len(own))) for own in weights]
            weights = np.reshape(padded, cells.shape).astype(np.float64)
        return cls(cells, weights, offsets or own_offsets)

    def __len__(self) -> int:
        return len(self.cells)

    def at(self, places: NDArray[np.intp]) -> Floats:
        """The sorted value at one place of each line, or at each line of places."""
        return self.sorted[np.arange(len(self)), places].astype(np.float64)

    def values(self, line: int) -> Floats:
        """One column's sorted values."""
        return self.sorted[line, : self.counts[line]].astype(np.float64)

    def distinct(self, line: int) -> tuple[Floats, Floats]:
        """One column's different values, and the rows that have each."""
        values, weights = self.values(line), self.weights[line % len(self.weights), : self.counts[line]]
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
        return values[starts], np.add.reduceat(np.maximum(weights, 1), starts)

    def without(self, codes: Mapping[int, Sequence[float]]) -> "Distributions":
        """With these values of some lines missing."""
        if not codes:
            return self
        cells = self.cells.copy()
        for line, own in codes.items():
            cells[line, np.isin(cells[line], np.array(own, cells.dtype))] = np.nan
        return Distributions(cells, self.row_weights, self.offsets)

    @cached_property
    def n_distinct(self) -> list[int]:
        steps = (self.sorted[:, 1:] != self.sorted[:, :-1]).view(np.uint8).sum(axis=1, dtype=np.uint32)
        return list((steps + (self.counts > 0)).tolist())

    @cached_property
    def whole(self) -> list[bool]:
        """Whether all values are integers. A few tell for most columns."""
        some = self.cells[:, :8]
        whole = ~(some > np.floor(some)).any(axis=1)
        whole[whole] = (self.sorted[whole] == np.rint(self.sorted[whole])).all(axis=1)
        return list(whole.tolist())

    @cached_property
    def frame(self) -> Floats:
        """Lines of each column's median, and of powers of two near a typical and the greatest deviation."""
        last, quarter = np.maximum(self.counts - 1, 0), self.counts // 4
        least, lower, middle, upper, most = self.at(
            np.array([0 * last, quarter, self.counts // 2, last - quarter, last])
        )
        with np.errstate(over="ignore"):
            typical, greatest = np.maximum([upper - middle, most - middle], [middle - lower, middle - least])
        distances = np.minimum([np.where(typical > 0, typical, greatest), greatest], 1e308)
        exponents = np.where(distances > 0, np.frexp(distances)[1] - 1, 0)
        return np.concatenate([middle[None], np.ldexp(1.0, np.maximum(exponents, -1000))])

    def tamed(self, values: NDArray[Any], lines: slice | Sequence[int] | NDArray[np.intp]) -> Floats:
        """Values of these columns in typical deviations from their medians, small enough to square."""
        middle, unit, greatest = self.frame[:, lines, None]
        with np.errstate(over="ignore"):
            tamed: Floats = values - middle
            tamed *= 1 / unit
        return tamed if (greatest * 1e-99 < unit).all() else tamed.clip(-1e100, 1e100)

    def summary(self, moments: bool) -> Summary:
        """For columns that have these values and no others."""
        low, high = np.where(self.counts > 0, self.sorted[:, [0, -1]].T.astype(float), [[np.inf], [-np.inf]])
        sums = np.zeros((3, len(self)))
        if moments:
            with np.errstate(over="ignore", invalid="ignore"):
                deviations = (self.sorted - self.frame[0, :, None]) / self.frame[2, :, None]
                weighted = deviations * self.weights
                sums[0], sums[1] = self.weights.sum(axis=1), weighted.sum(axis=1)
                sums[2] = np.vecdot(weighted, deviations)
        return Summary(low, high, *sums)


def _sorted(cells: NDArray[Any]) -> NDArray[Any]:
    lines, step = cells.copy(), 1 + TILE_CELLS // max(1, cells.shape[1])
    map_in_threads(lambda first: lines[first : first + step].sort(axis=1), range(0, len(lines), step))
    return lines
