"""The peers of the speed benchmark, each on the ready arrays that suit it best."""

import contextlib
import io
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

MOST_DENSE_LEVELS = 400  # beyond it, scikit-learn is quicker on a sparse matrix


def numbers_and_codes(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Z-scores with 0 where one is missing, and codes with missing as a level."""
    numeric = table.select_dtypes("number")
    numbers = ((numeric - numeric.mean()) / numeric.std(ddof=0)).fillna(0).to_numpy(np.float32)
    codes = [pd.factorize(table[name], use_na_sentinel=False)[0] for name in table if name not in numeric]
    return numbers, np.array(codes, np.int32).reshape(-1, len(table)).T


def one_hot(table: pd.DataFrame) -> Any:
    """The float32 matrix on which k-means has the cost of ``KPrototypes(scale="zscore", gamma=1)``."""
    numbers, codes = numbers_and_codes(table)
    starts = np.cumsum([numbers.shape[1], *(codes.max(axis=0) + 1)])
    if starts[-1] - starts[0] > MOST_DENSE_LEVELS:
        columns = np.hstack([np.indices(numbers.shape)[1], codes + starts[:-1]]).astype(np.int32)
        cells = np.hstack([numbers, np.ones(codes.shape, np.float32)])
        rows = np.arange(len(table) + 1, dtype=np.int32) * cells.shape[1]
        return sparse.csr_matrix((cells.ravel(), columns.ravel(), rows))
    matrix = np.zeros((len(table), starts[-1]), np.float32)
    matrix[:, : starts[0]] = numbers
    np.put_along_axis(matrix, codes + starts[:-1], 1, axis=1)
    return matrix


def k_means(matrix: Any, k: int, **arguments: Any) -> KMeans:
    return KMeans(k, n_init=1, random_state=0, **arguments).fit(matrix)


def k_means_cost(model: KMeans, matrix: Any) -> float:
    """Its own `inertia_` is summed in float32, which is off by a percent at a million rows."""
    step = 2**22 // model.n_clusters
    distances = (
        model.transform(matrix[at : at + step]).min(axis=1) for at in range(0, matrix.shape[0], step)
    )
    return sum(float(np.square(part, dtype=np.float64).sum()) for part in distances)


def silhouette_sweep(matrix: Any) -> int:
    def score(k: int) -> float:
        return silhouette_score(matrix, k_means(matrix, k).labels_, sample_size=5000, random_state=0)

    return max(range(2, 31), key=score)


def kmodes_prototypes(numbers: np.ndarray, codes: np.ndarray, k: int, **arguments: Any) -> Any:
    from kmodes.kprototypes import KPrototypes

    categorical = list(range(numbers.shape[1], numbers.shape[1] + codes.shape[1]))
    model = KPrototypes(k, n_init=1, random_state=0, **arguments)
    return model.fit(np.hstack([numbers, codes]), categorical=categorical)


def kmodes_modes(codes: np.ndarray, k: int, dissimilarity: str = "matching", init: str = "random") -> Any:
    from kmodes.kmodes import KModes
    from kmodes.util import dissim

    measure = {"matching": dissim.matching_dissim, "ng": dissim.ng_dissim}[dissimilarity]
    return KModes(k, n_init=1, cat_dissim=measure, init=init, random_state=0).fit(codes)


def side_by_side(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.hstack([numbers, codes]), np.float32)


def faster_prototypes(cells: np.ndarray, n_numeric: int, k: int) -> Any:
    from FasterKModes import FasterKPrototypes

    model = FasterKPrototypes(k, n_init=1, random_state=0, print_log=False)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(cells, list(range(n_numeric, cells.shape[1])))
    return model


def faster_modes(codes: np.ndarray, k: int) -> Any:
    from FasterKModes import FasterKModes

    model = FasterKModes(k, n_init=1, random_state=0, print_log=False)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(codes)
    return model


def tiled_block_sums(points: np.ndarray, labels: np.ndarray, k: int, sigma: float) -> np.ndarray:
    """Kernel block sums as plain NumPy would have them: float32 tiles, matrix products, no logs."""
    order = np.argsort(labels)
    points, labels = points[order] / np.float32(sigma * 2**0.5), labels[order]
    starts, norms = np.searchsorted(labels, np.arange(k)), (points * points).sum(axis=1)
    sums, transposed = np.zeros((k, k)), np.ascontiguousarray(2 * points.T)
    for at in range(0, len(points), 32):
        kernel = points[at : at + 32] @ transposed
        kernel -= norms
        kernel -= norms[at : at + 32, None]
        np.add.at(sums, labels[at : at + 32], np.add.reduceat(np.exp(kernel, out=kernel), starts, axis=1))
    return sums


# What an analyst would write for the job of `gpuclust cluster FILE --k 8 -o OUT`.
SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
table = pd.read_csv(sys.argv[1], engine="pyarrow")
numeric = table.select_dtypes("number")
matrix = pd.get_dummies(table.assign(**(numeric - numeric.mean()) / numeric.std())).to_numpy("float32")
table.assign(cluster=KMeans(8, n_init=1, random_state=0).fit(matrix).labels_).to_csv(sys.argv[2], index=False)
"""
