"""The public estimators: the plain ones with scikit-learn's conventions."""

import os
from functools import wraps
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from gpuclust.backends.cupy.foreign import on_host
from gpuclust.estimators.auto import PlainAuto
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.docstrings import documented
from gpuclust.estimators.fixed import PlainModes, PlainPrototypes
from gpuclust.estimators.loading import load_plain


class _Estimator(Clusterer, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    @wraps(Clusterer.transform)
    def transform(self, X: Any) -> Any:
        costs = super().transform(X)
        container = getattr(self, "_sklearn_output_config", {}).get("transform")
        in_a_frame = (container or get_config()["transform_output"]) != "default"  # as `set_output` asks
        return on_host(costs) if in_a_frame else costs

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@documented
class KPrototypes(PlainPrototypes, _Estimator):
    """Cluster a table of numbers and categories into a given number of clusters.

    Parameters
    ----------
    $n_clusters
    dissimilarity : {"frequency", "likelihood", "liang", "huang"}, default "frequency"
        Prototypes that keep all category frequencies; clusters that also have a size and a shape; Eq. 26 of
        Liang et al. 2012; or Huang's 1998 squared distance plus `gamma` times the number of mismatches.
    gamma : float, optional
        The weight of the categorical part. By default twice the mean variance of the scaled numbers,
        but 1 for "likelihood". "liang" has no use for it.
    $arguments

    Attributes
    ----------
    $attributes

    Examples
    --------
    $fitted
    >>> model.cluster_centers_.round(1)
        age  plan
    0  23.0  free
    1  62.5   pro
    """


@documented
class KModes(PlainModes, _Estimator):
    """Cluster a table into a given number of clusters, reading every column as a category.

    Parameters
    ----------
    $n_clusters
    dissimilarity : {"matching", "grd", "ng", "cao"}, default "matching"
        Huang 1998; Zhou et al. 2017 (KBGRD); Ng et al. 2007; Cao et al. 2012.
    $arguments

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from gpuclust import KModes
    >>> KModes(2).fit([["red", "S"], ["red", "S"], ["red", "M"], ["blue", "XL"]]).labels_.tolist()
    [0, 0, 0, 1]
    """


@documented
class AutoKPrototypes(PlainAuto, _Estimator):
    """Find how many clusters a table of numbers and categories holds, and label its rows.

    Cuts the rows into pieces and joins them into separate groups. If there are none, it tries each k
    from 32 down, and picks the one after which more clusters add least.

    Parameters
    ----------
    k_min, k_max : int, default 1 and None
        Where to look. Without `k_max`, up to about a thousand separate groups are found.
    dissimilarity : str, default "likelihood"
        Any of `KPrototypes` or `KModes`. Those of `KModes` read every column as a category.
    removal : {"merge", "sbae"}, default "merge"
        Merge the two closest clusters, or dissolve the one with the largest SBAE.
        SBAE is exact: its cost is quadratic in the rows, and `k_max` defaults to their square root.
    criterion : {"auto", "cum", "silhouette", "calinski_harabasz", "bic"}, default "auto"
        What picks k.
    $sigma
    $arguments

    Attributes
    ----------
    verdict_ : {"distinct", "continuum", "none"}
        Whether the clusters are separate groups, useful slices of one mass, or not there at all.
    reason_ : str
        The verdict and the choice of k, in a sentence.
    runner_up_ : int or None
        The next best k.
    path_ : DataFrame by k
        "inertia", each criterion, "n_iter" and "stop".
    $attributes

    Examples
    --------
    >>> from gpuclust import AutoKPrototypes, datasets
    >>> X, _ = datasets.make_mixed_blobs(600, 4, n_numeric=3, n_categorical=3, random_state=0)
    >>> model = AutoKPrototypes().fit(X)
    >>> model.n_clusters_, model.verdict_
    (4, 'distinct')
    """

    _at_one_k = (KPrototypes, KModes)


@documented
def load(path: str | os.PathLike[str]) -> Clusterer:
    """Open a model that `save` wrote, on any machine. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path
        A file from this release or an earlier one.

    Returns
    -------
    model : AutoKPrototypes, KPrototypes or KModes
        Fitted, with every attribute but `labels_`.

    Raises
    ------
    InputError
        The file is absent, damaged, too large, no model, or from a newer release.

    Examples
    --------
    $fitted
    >>> model.save("segments.gpuclust")
    >>> from gpuclust import load
    >>> load("segments.gpuclust").predict(X).tolist()
    [0, 0, 0, 1, 1]
    """
    return load_plain(path, (AutoKPrototypes, KPrototypes, KModes))
