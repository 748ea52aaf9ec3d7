import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from gpuclust import KPrototypes
from tests.report.helpers import by_cluster, two_groups


def test_sizes_count_the_labels_and_names_differ(case):
    clusters = case.profile.clusters
    assert clusters["size"].tolist() == np.bincount(case.model.labels_).tolist()
    assert clusters["share"].sum() == pytest.approx(1)
    assert clusters["name"].is_unique


def test_without_the_table_the_typical_row_is_the_prototype(customers):
    profile = customers.model.profile()
    assert_frame_equal(profile.typical, customers.model.cluster_centers_, check_names=False)
    assert profile.typical_index.isna().all()
    assert_frame_equal(profile.clusters, customers.profile.clusters)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(str).mask(X.isna()),
        lambda X: X[X.columns[::-1]].assign(extra=1),
        lambda X: X.to_numpy(),
        pa.Table.from_pandas,
    ],
)
def test_any_form_of_the_table_gives_the_same_profile(convert, customers):
    profile = customers.model.profile(convert(customers.X))
    assert repr(profile) == repr(customers.profile)
    assert_frame_equal(profile.typical, customers.profile.typical, check_dtype=False)


def test_row_weights_count_in_sizes_and_means():
    X = pd.DataFrame({"x": [0.0, 1, 2, 10, 11]})
    profile = KPrototypes(2, scale="zscore").fit(X, sample_weight=[1, 1, 2.5, 1, 1]).profile(X)
    assert profile.weighted
    assert profile.clusters["size"].tolist() == [4.5, 2]
    assert by_cluster(profile, "x", "mean") == pytest.approx([6 / 4.5, 10.5])


def test_it_says_when_one_or_two_columns_decide_everything():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(2, size=400) for name in "abcd"})
    one, two = (
        KPrototypes(2 * len(heavy), column_weights=dict.fromkeys(heavy, 9)).fit(X) for heavy in ("c", "bd")
    )
    assert one.profile().decisive.startswith("One column decides these clusters: c makes")
    assert two.profile().decisive.startswith(
        ("Two columns decide these clusters: b and d", "Two columns decide these clusters: d and b")
    )
    assert one.profile().decisive in repr(one.profile())


def test_it_prints_without_escapes_or_markup(marked_up):
    assert "\x1b" not in repr(marked_up.profile)
    page = marked_up.profile._repr_html_()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "<img" not in page


@pytest.mark.filterwarnings("ignore:rows with no value")
def test_rows_without_a_cluster_are_counted_apart():
    X = two_groups().assign(tag=lambda X: np.where(X["income"] > 70_000, "a", "b"))
    X.loc[:9, ["income", "noise"]] = np.nan
    profile = KPrototypes(2, ignore="tag").fit(X).profile(X)
    assert (profile.clusters["size"].sum(), profile.weighted) == (390, False)
    assert "No cluster for 10 rows" in repr(profile)
    assert profile.categories["share"].isin([1]).all()
    assert profile.typical_index.min() >= 10
