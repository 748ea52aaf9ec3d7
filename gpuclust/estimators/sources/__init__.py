"""Where the user's rows are: how they become partitions, and how results for each row get back."""

import sys
from typing import Any

from gpuclust.estimators.sources.memory import InMemory
from gpuclust.estimators.sources.pieces import InPieces
from gpuclust.estimators.sources.source import Encoded, Source

__all__ = ["Encoded", "Source", "is_lazy", "open_source"]


def open_source(X: Any, sample_weight: Any = None) -> Source:
    """`X` may be a source already: the command line makes its own, of files. Weights are then a `Weigh`."""
    if isinstance(X, InPieces):
        return X if sample_weight is None else X.weighted(sample_weight)
    if is_lazy(X) and X.ndim == 2:
        from gpuclust.estimators.sources.dask import DaskFrame

        return DaskFrame(X, sample_weight)
    return InMemory(X, sample_weight)


def is_lazy(value: Any) -> bool:
    """Whether it is a Dask DataFrame or Series. Never imports Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(value, frames.DataFrame | frames.Series)
