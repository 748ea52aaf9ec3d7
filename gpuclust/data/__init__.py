"""Where rows come from and live: memory, files, Dask, disk.

Some rows are a *batch* while they are raw, and a *partition* once they are encoded.
"""

import sys
from typing import Any

from gpuclust.data.batches import Batches, Encoded, Encoding
from gpuclust.data.memory import OneBatch, fit_rows

__all__ = ["Batches", "Encoded", "Encoding", "batches_of", "fit_rows", "is_lazy"]


def batches_of(X: Any, sample_weight: Any = None, separator: str | None = None) -> Batches:
    """Any table that a user may give. The weights of an `X` that is `Batches` already are a `Weigh`."""
    if isinstance(X, Batches):
        return X if sample_weight is None else X.weighted(sample_weight)
    if is_lazy(X) and X.ndim == 2:
        from gpuclust.data.dask import DaskFrame

        return DaskFrame(X, sample_weight)
    return OneBatch(X, sample_weight, separator)


def is_lazy(value: Any) -> bool:
    """Whether it is a Dask DataFrame or Series. Never imports Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(value, frames.DataFrame | frames.Series)
