"""A column of an array on a GPU, read as categories by kernels that keep nothing for each row."""

__lazy_modules__ = ["gpuclust.backends.cupy.levels"]

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.levels import Distinct
from gpuclust.errors import InputError
from gpuclust.limits import MAX_LEVELS
from gpuclust.table.values import Extent, Labels, Numbers, index_dtype


class DeviceNumbers(Numbers):
    @cached_property
    def labels(self) -> "DeviceLabels":
        return DeviceLabels(self.xp, self.values)

    @cached_property
    def extent(self) -> Extent:
        """From the different values, as only a categorical column is asked."""
        each, counts = self.labels.distinct.values, self.labels.distinct.counts
        infinite = int(counts[np.isinf(each)].sum())
        return Numbers(each).extent._replace(missing=self.labels.missing, infinite=infinite)


class DeviceLabels(Labels):
    """The host reads the different cells as it would any others. Their codes are then the rows'."""

    def __init__(self, xp: Any, column: Array, values: list[Any] | None = None) -> None:
        """Given `values`, the column holds positions in that list, or -1."""
        self.distinct, self._n_rows = Distinct(xp, column), len(column)
        if not self.distinct.complete:
            raise InputError(f"a column has more different values than the limit of {MAX_LEVELS:,} levels")
        each = self.distinct.values
        each = each.astype(np.float64) if each.dtype == np.float16 else each
        self._of_distinct = Numbers(each).labels if values is None else Labels(each, values)
        super().__init__(values=self._of_distinct.values, xp=xp)

    def __len__(self) -> int:
        return self._n_rows

    @cached_property
    def codes(self) -> Array:
        codes = self.xp.empty(len(self), index_dtype(len(self.values)))
        self.distinct.translate(self._of_distinct.codes, codes)
        return codes

    def translate(self, lookup: NDArray[Any], out: Array) -> None:
        """``out[:] = lookup[codes]``"""
        self.distinct.translate(lookup[self._of_distinct.codes], out)

    def appearance(self) -> list[int]:
        return self._of_distinct.appearance()

    @cached_property
    def missing(self) -> int:
        return int(self.counts()[-1])

    def counts(self, weights: Array | None = None) -> NDArray[Any]:
        if weights is None:
            return self._of_distinct.counts(self.distinct.counts).astype(np.int64)
        return self._of_distinct.counts(self.distinct.weigh(weights))

    def _factorize(self) -> None:
        """The values are known from the start."""
