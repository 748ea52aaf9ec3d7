"""Scores of a labelling: the entropies and category utility of Liang et al. 2012, and two more.

The adjusted and the plain Rand index are in `sklearn.metrics`.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.foreign import adopt, on_host, where_the_table_is
from gpuclust.backends.partitions import Partition
from gpuclust.backends.selection import Work
from gpuclust.core import entropy, tasks, validity
from gpuclust.core.kernel_matrix import gaussian_kernel
from gpuclust.core.measure import Measure, balanced_gamma
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.data import batches_of
from gpuclust.errors import InputError
from gpuclust.estimators import checks
from gpuclust.estimators.docstrings import documented
from gpuclust.limits import MAX_CLUSTERS
from gpuclust.table.frames import array_module
from gpuclust.table.options import ColumnOptions

__all__ = [
    "accuracy",
    "between_cluster_entropy",
    "category_utility",
    "kernel_matrix",
    "sbae",
    "silhouette",
    "within_cluster_entropy",
    "worst_cluster",
]


@documented
@where_the_table_is
def category_utility(
    X: Any, labels: Any, *, categorical: Any = None, scale: str | None = "zscore", backend: str = "auto"
) -> float:
    """Compute CUM (Eq. 22): the scatter that the clusters explain, divided by their number.

    Parameters
    ----------
    $labelling

    Returns
    -------
    utility : float
        Higher is better.

    Examples
    --------
    $table
    >>> round(category_utility(X, [0, 0, 0, 1, 1]), 2)
    0.37
    """
    scored = _Labelling(X, labels, categorical, scale, backend)
    return validity.category_utility(scored.clusters, scored.measure, standardised=scale == "zscore")


@documented
@where_the_table_is
def silhouette(
    X: Any, labels: Any, *, categorical: Any = None, scale: str | None = "robust", backend: str = "auto"
) -> float:
    """Compute the mean silhouette on the "frequency" cost, exactly and in time linear in the rows.

    Parameters
    ----------
    $labelling

    Returns
    -------
    silhouette : float
        From -1 to 1. Higher is better.

    Examples
    --------
    $table
    >>> round(silhouette(X, [0, 0, 0, 1, 1]), 2)
    1.0
    """
    scored = _Labelling(X, labels, categorical, scale, backend, least_clusters=2)
    measure = replace(scored.measure, gamma=balanced_gamma(scored.clusters.total()))
    # Bound, and so not uploaded: a Dask worker has its own GPU, and the client may have none.
    task = partial(_total_silhouette, clusters=scored.clusters, measure=measure.on_host())
    return float(sum(scored.table.map(task, scored.codes))) / scored.table.n_rows


@documented
@where_the_table_is
def within_cluster_entropy(
    X: Any,
    labels: Any,
    *,
    categorical: Any = None,
    scale: str | None = "minmax",
    sigma: float = 0.05,
    backend: str = "auto",
) -> pd.DataFrame:
    """Compute WE_N and WE_C (Eqs. 8 and 13): how spread out each cluster is.

    Parameters
    ----------
    $labelling
    $sigma

    Returns
    -------
    entropies : DataFrame by cluster
        With the columns "numeric" and "categorical".

    Examples
    --------
    $table
    >>> within_cluster_entropy(X, [0, 0, 1, 1, 1])["categorical"].round(2).tolist()
    [0.0, 0.44]
    """
    scored = _Labelling(X, labels, categorical, scale, backend, in_pairs=True)
    numeric, mismatches = scored.entropies(sigma, np.eye(len(scored.names), dtype=bool))
    return pd.DataFrame({"numeric": np.diag(numeric), "categorical": np.diag(mismatches)}, scored.names)


@documented
@where_the_table_is
def between_cluster_entropy(
    X: Any,
    labels: Any,
    *,
    categorical: Any = None,
    scale: str | None = "minmax",
    sigma: float = 0.05,
    backend: str = "auto",
) -> pd.DataFrame:
    """Compute BE_N and BE_C (Eqs. 9 and 16): how far apart each two clusters are.

    Parameters
    ----------
    $labelling
    $sigma

    Returns
    -------
    entropies : DataFrame by unordered pair of clusters
        With the columns "numeric" and "categorical".

    Examples
    --------
    $table
    >>> between_cluster_entropy(X, [0, 0, 0, 1, 1])["categorical"].to_dict()
    {(0, 1): 1.0}
    """
    scored = _Labelling(X, labels, categorical, scale, backend, least_clusters=2, in_pairs=True)
    numeric, mismatches = scored.entropies(sigma)
    pairs = np.triu_indices(len(scored.names), 1)
    index = pd.MultiIndex.from_arrays([scored.names[side] for side in pairs], names=["cluster", "other"])
    return pd.DataFrame({"numeric": numeric[pairs], "categorical": mismatches[pairs]}, index)


@documented
@where_the_table_is
def sbae(
    X: Any,
    labels: Any,
    *,
    categorical: Any = None,
    scale: str | None = "minmax",
    sigma: float = 0.05,
    backend: str = "auto",
) -> pd.DataFrame:
    """Compute the sum of between-cluster entropies in each cluster's absence (Eqs. 10, 17 and 18).

    Parameters
    ----------
    $labelling
    $sigma

    Returns
    -------
    sums : DataFrame by cluster, of which there must be three or more
        With the columns "numeric", "categorical" and "mixed".

    Examples
    --------
    $table
    >>> sbae(X, [0, 0, 1, 2, 2])["categorical"].tolist()
    [1.0, 1.0, 0.0]
    """
    scored = _Labelling(X, labels, categorical, scale, backend, least_clusters=3, in_pairs=True)
    scores = entropy.sbae(scored.log_sums(sigma), scored.clusters, scored.measure)
    return pd.DataFrame(scores._asdict(), scored.names)


@documented
def worst_cluster(
    X: Any,
    labels: Any,
    *,
    categorical: Any = None,
    scale: str | None = "minmax",
    sigma: float = 0.05,
    backend: str = "auto",
) -> Any:
    """Find the cluster with the largest mixed SBAE (Eq. 19), which the others miss least.

    Parameters
    ----------
    $labelling
    $sigma

    Returns
    -------
    label : one of `labels`

    Examples
    --------
    $table
    >>> worst_cluster(X, ["a", "a", "b", "c", "c"])
    'b'
    """
    scores = sbae(X, labels, categorical=categorical, scale=scale, sigma=sigma, backend=backend)
    return scores.index.tolist()[entropy.worst_cluster(scores["mixed"].to_numpy())]


@documented
@where_the_table_is
def kernel_matrix(X: Any, Y: Any = None, sigma: float = 0.05) -> Any:
    """Compute the Gaussian kernel ``exp(-|x - y|^2 / (2 sigma^2))`` of unscaled numbers.

    Parameters
    ----------
    X, Y : NumPy or CuPy arrays of shape (n, r) and (m, r)
        Without `Y`, the rows of `X` are compared with each other.
    $sigma

    Returns
    -------
    kernel : float64 array of shape (n, m)

    Examples
    --------
    >>> kernel_matrix([[0.0]], [[0.0], [1.0]], sigma=1).round(2).tolist()
    [[1.0, 0.61]]
    """
    sigma, xp = checks.positive_number("sigma", sigma), array_module(X)
    Y = on_host(Y) if xp is np else adopt(Y)
    try:
        left, right = (xp.asarray(side, dtype=np.float64) for side in (X, X if Y is None else Y))
    except (TypeError, ValueError) as error:
        raise InputError(f"kernel_matrix takes numbers only: {error}") from error
    if left.ndim != 2 or left.shape[1:] != right.shape[1:]:
        raise InputError(f"X and Y must be tables of equal width, not {left.shape} and {right.shape}")
    return gaussian_kernel(xp, left, right, sigma)


def accuracy(classes: Any, labels: Any, *, one_to_one: bool = False) -> float:
    """Compute the share of rows that are in their cluster's majority class.

    Parameters
    ----------
    classes, labels : arrays of shape (n_rows,)
        Each row's known class, and its cluster.
    one_to_one : bool, default False
        Match each class with one cluster at most, in the best way.

    Returns
    -------
    accuracy : float

    Examples
    --------
    >>> accuracy(["cat", "cat", "dog", "dog"], [0, 0, 0, 1])
    0.75
    """
    (class_codes, class_names), (codes, names) = _factorize(classes, "classes"), _factorize(labels, "labels")
    if len(codes) != len(class_codes):
        raise InputError(f"There are {len(class_codes):,} classes but {len(codes):,} labels")
    cells = np.bincount(codes * len(class_names) + class_codes, minlength=len(names) * len(class_names))
    table = cells.reshape(len(names), len(class_names))
    if not one_to_one:
        return float(table.max(axis=1).sum() / len(codes))
    from scipy.optimize import linear_sum_assignment

    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(codes))


class _Labelling:
    """An encoded table with the statistics of its labels."""

    def __init__(
        self,
        X: Any,
        labels: Any,
        categorical: Any,
        scale: str | None,
        backend: str,
        least_clusters: int = 1,
        in_pairs: bool = False,
    ) -> None:
        codes, names = _factorize(labels, "labels")
        if len(names) < least_clusters:
            raise InputError(f"This score needs at least {least_clusters} clusters, not {len(names)}")
        if (k := len(names)) > MAX_CLUSTERS:
            raise InputError(
                f"There are {k:,} distinct labels, more than the limit of {MAX_CLUSTERS:,} clusters"
            )
        options = ColumnOptions(categorical=categorical, scale=scale, missing="level", drop_on_guess=False)
        schema, self.table, _ = batches_of(X).fit(
            options, backend, work=lambda n_rows: Work(2, k, n_rows * in_pairs)
        )
        if len(codes) != self.table.n_rows:
            raise InputError(f"There are {self.table.n_rows:,} rows but {len(codes):,} labels")
        layout, device = self.table.layout, self.table.backend
        checks.prototypes_fit(k, layout)
        self.names, self.codes = names.rename("cluster"), device.upload(codes.astype(np.int32))
        columns = Columns(layout, device)
        tally = self.table.add_up(tasks.tally_of_labels, self.codes, k, layout)
        self.clusters = Statistics.of_tally(tally, columns.host)
        self.measure = Measure("frequency", columns, schema.numeric_weights, schema.categorical_weights)

    def log_sums(self, sigma: float, pairs: Any = None) -> Array | None:
        checks.positive_number("sigma", sigma)
        if not self.table.layout.n_numeric:
            return None
        blocks = entropy.KernelBlocks(self.table, self.measure, self.clusters.total(), sigma)
        return blocks.log_sums(self.codes, self.clusters.k, pairs)

    def entropies(self, sigma: float, pairs: Any = None) -> tuple[Array, Array]:
        numeric = entropy.numeric_entropies(self.log_sums(sigma, pairs), self.clusters, self.measure)
        categorical = entropy.categorical_entropies(self.clusters, self.measure)
        return self.table.backend.download((numeric, categorical))


def _total_silhouette(part: Partition, codes: Any, clusters: Statistics, measure: Measure) -> float:
    rows = part.rows
    labels = codes[part.first_row : part.first_row + len(rows)]
    return len(rows) * validity.silhouette(part.backend, rows, labels, clusters, measure)


def _factorize(labels: Any, name: str) -> tuple[Any, pd.Index]:
    labels = on_host(labels)
    if np.ndim(labels) != 1 or not len(labels):
        raise InputError(f"{name} must be one value for each row, not of shape {np.shape(labels)}")
    codes, names = pd.factorize(pd.Series(labels), sort=True)
    if codes.min() < 0:
        raise InputError(f"{name} has a missing value at position {codes.argmin()}")
    return codes, names
