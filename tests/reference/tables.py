"""A mixed data table as two plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

COMPLETED = -1  # a missing category under optimal completion


@dataclass(frozen=True)
class Table:
    numbers: np.ndarray  # (n, r), NaN where missing
    codes: np.ndarray  # (n, m), levels numbered by first appearance

    @classmethod
    def of(cls, frame, scale=None, complete=False):
        """Columns of a numeric dtype are the numbers. A missing category is a level, unless `complete`."""
        numeric = frame.select_dtypes("number")
        codes = [
            pd.factorize(column.astype(object), use_na_sentinel=complete)[0]
            for name, column in frame.items()
            if name not in numeric
        ]
        table = cls(numeric.to_numpy(float), np.array(codes, int).reshape(len(codes), len(frame)).T)
        return table.scaled(scale)

    def scaled(self, scale):
        x = self.numbers
        if scale == "minmax":
            x = (x - np.nanmin(x, axis=0)) / (np.nanmax(x, axis=0) - np.nanmin(x, axis=0))
        elif scale == "zscore":
            x = (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0)
        return replace(self, numbers=x)

    def __len__(self):
        return len(self.numbers)

    @property
    def shares(self):
        """|A^r| / |A| and |A^c| / |A|."""
        r, m = self.numbers.shape[1], self.codes.shape[1]
        return r / (r + m), m / (r + m)

    @cached_property
    def filled(self):
        """The numbers, with the column's mean in each missing cell."""
        return np.where(np.isnan(self.numbers), np.nanmean(self.numbers, axis=0), self.numbers)

    @cached_property
    def level_counts(self):
        """N(a, v), of shape (m, most levels in a column)."""
        return self.counts(slice(None))

    def counts(self, rows):
        """How many of `rows` hold each level of each column."""
        codes = self.codes[rows]
        counts = np.zeros((codes.shape[1], self._most_levels))
        for a, column in enumerate(codes.T):
            counts[a] = np.bincount(column[column != COMPLETED], minlength=self._most_levels)
        return counts

    @cached_property
    def _most_levels(self):
        return self.codes.max(initial=0) + 1
