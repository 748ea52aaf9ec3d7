"""The other tools that find k in a mixed table, each used the way its manual suggests."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

K_MAX = 25


def dynmsc(table: pd.DataFrame) -> np.ndarray:
    """kmedoids' DynMSC, which maximises the medoid silhouette over k, on Gower distances."""
    import kmedoids

    numbers, codes = _numbers_and_codes(table)
    distances = np.zeros((len(table), len(table)), np.float32)
    for column in (numbers / np.ptp(numbers, axis=0)).T.astype(np.float32):
        distances += np.abs(column[:, None] - column)
    for column in codes.T:
        distances += column[:, None] != column
    return np.asarray(kmedoids.dynmsc(distances, K_MAX, random_state=0).labels)


def kmeans_silhouette(table: pd.DataFrame) -> np.ndarray:
    """scikit-learn's KMeans on z-scores and one-hot columns, at the k with the best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    numbers, codes = _numbers_and_codes(table)
    points = np.hstack([numbers, *(np.eye(column.max() + 1)[column] for column in codes.T)])
    distances = pairwise_distances(points.astype(np.float32))
    candidates = (KMeans(k, random_state=0).fit_predict(points) for k in range(2, K_MAX + 1))
    return max(candidates, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))


def stepmix_bic(table: pd.DataFrame) -> np.ndarray:
    """StepMix's latent classes from one start, at the k with the lowest BIC."""
    from stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    numbers, codes = _numbers_and_codes(table)
    parts = {
        "gaussian_diag": pd.DataFrame(numbers).add_prefix("x"),
        "categorical": pd.DataFrame(codes).add_prefix("c"),
    }
    columns = {kind: list(part) for kind, part in parts.items() if part.shape[1]}
    data, measurement = get_mixed_descriptor(pd.concat(parts.values(), axis=1), **columns)
    models = (
        StepMix(k, measurement=measurement, random_state=0, verbose=0, progress_bar=0).fit(data)
        for k in range(1, K_MAX + 1)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns at every k that is too large to converge
        return min(models, key=lambda model: np.nan_to_num(model.bic(data), nan=np.inf)).predict(data)


PEERS: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
    "dynmsc": dynmsc,
    "kmeans": kmeans_silhouette,
    "stepmix": stepmix_bic,
}


def _numbers_and_codes(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Z-scores with missing cells at the mean, and codes in which missing is a level."""
    numbers = table.select_dtypes("number").astype(float)
    numbers = numbers.loc[:, numbers.std() > 0]
    categories = table.select_dtypes(exclude="number")
    codes = np.zeros(categories.shape, int)
    for position, name in enumerate(categories):
        codes[:, position] = pd.factorize(categories[name], use_na_sentinel=False)[0]
    return ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy(), codes
