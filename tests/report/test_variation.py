import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes, KPrototypes
from gpuclust.report.variation import find_merges
from tests.report.helpers import two_groups


def test_explained_is_the_share_of_variance_between_clusters():
    X = two_groups()
    model = KPrototypes(3, scale="zscore").fit(X)
    between = X.groupby(model.labels_).transform("mean").var() / X.var()
    assert model.profile().drivers["explained"].to_dict() == pytest.approx(between.to_dict(), rel=1e-4)


def test_the_most_alike_clusters_merge_first():
    model = KPrototypes(4, scale=None).fit(pd.DataFrame({"x": [0, 1, 10, 13] * 3}))
    places = model.cluster_centers_["x"].round().tolist()
    merges = [(k, sorted(places[at] for at in one + other)) for k, one, other in find_merges(model._model)]
    assert merges == [(3, [0, 1]), (2, [10, 13]), (1, [0, 1, 10, 13])]


def explained_by_pandas(column, labels):
    cells = column.to_frame() if column.dtype.kind == "f" else pd.get_dummies(column, dtype=float)
    return cells.groupby(labels).transform("mean").var().sum() / cells.var().sum()


@pytest.mark.parametrize("weights", [None, {"kind": 3}])
def test_columns_of_noise_count_in_the_explained_share_as_much_as_the_others(weights):
    rng = np.random.default_rng(0)
    groups = np.arange(900) % 3
    X = pd.DataFrame(rng.uniform(size=(900, 12))).add_prefix("noise")
    X = X.assign(x=10.0 * groups + rng.normal(size=900), kind=np.array(["a", "b", "c"])[groups])
    model = AutoKPrototypes(column_weights=weights).fit(X)
    each = [explained_by_pandas(X[name], model.labels_) for name in X]
    expected = np.average(each, weights=[1] * 13 + [3 if weights else 1])
    profile = model.profile()
    assert model.n_clusters_ == 3
    assert profile.explained == pytest.approx(expected, abs=0.002)
    assert f"{expected:.0%} of the variation in a column, on average over all 14" in profile.explanation
    assert ("with your weights" in profile.explanation) == bool(weights)
