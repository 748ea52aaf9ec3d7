"""Planted clusters in a table of any shape."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from gpuclust.datasets.drawing import Planted, even_classes, require_count
from gpuclust.errors import InputError

_CENTRE_DRAWS = 50


def make_mixed_blobs(
    n_rows: int = 1000,
    n_clusters: int = 4,
    n_numeric: int = 4,
    n_categorical: int = 4,
    *,
    n_levels: int = 6,
    separation: float = 6.0,
    purity: float = 0.8,
    dtype: DTypeLike = np.float64,
    random_state: int | None = 0,
) -> Planted:
    """Clusters of equal size: round Gaussians in the numbers, one favourite level in each category.

    Parameters
    ----------
    n_rows, n_clusters, n_numeric, n_categorical : int
        The shape of the table and the number of clusters planted in it.
    n_levels : int
        Levels of each categorical column.
    separation : float
        Distance between the two closest centres, in standard deviations.
    purity : float
        Chance that a cell takes its cluster's level. Otherwise it takes any level, that one included.
    dtype : float32 or float64
        Type of the numeric columns.
    random_state : int or None
        The centres depend on it, and not on `n_rows`.

    Returns
    -------
    table : DataFrame with numeric columns "x0", "x1", ... and Categorical columns "c0", "c1", ...
    classes : ndarray of shape (n_rows,)
    """
    require_count("n_clusters", n_clusters, 1)
    require_count("n_levels", n_levels, 1)
    require_count("n_numeric", n_numeric, 0)
    require_count("n_categorical", n_categorical, 0 if n_numeric else 1)
    if not 0 <= purity <= 1:
        raise InputError(f"purity must be between 0 and 1, not {purity!r}")

    rng = np.random.default_rng(random_state)
    centres = (separation * _spread_centres(n_clusters, n_numeric, rng)).astype(dtype)
    levels = [f"v{level}" for level in range(n_levels)]
    code_type = np.min_scalar_type(-n_levels)
    favourites = [
        rng.permutation(np.arange(n_clusters) % n_levels).astype(code_type) for _ in range(n_categorical)
    ]
    classes = even_classes(n_rows, n_clusters, rng)

    # One column at a time, so that nothing larger than the table itself is ever held.
    table: dict[str, Any] = {}
    for j, centre in enumerate(centres.T):
        table[f"x{j}"] = centre[classes] + rng.standard_normal(n_rows, dtype=centres.dtype)
    for j, favourite in enumerate(favourites):
        any_level = rng.integers(n_levels, size=n_rows, dtype=code_type)
        codes = np.where(rng.random(n_rows, dtype=np.float32) < purity, favourite[classes], any_level)
        table[f"c{j}"] = pd.Categorical.from_codes(codes, levels, validate=False)
    return pd.DataFrame(table, copy=False), classes


def _spread_centres(n_clusters: int, n_numeric: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """The most even of several random layouts, scaled so that its closest pair is 1 apart."""
    from scipy.spatial.distance import pdist

    if n_clusters == 1 or n_numeric == 0:
        return np.zeros((n_clusters, n_numeric))
    layouts = (rng.uniform(-1, 1, (n_clusters, n_numeric)) for _ in range(_CENTRE_DRAWS))
    best = max(layouts, key=lambda layout: float(pdist(layout).min()))
    return best / float(pdist(best).min())
