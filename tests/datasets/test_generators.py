import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from gpuclust.datasets import (
    make_customer_months,
    make_customers,
    make_mixed_blobs,
    make_student,
    make_ten_cluster,
)
from gpuclust.errors import InputError
from tests import reference

GENERATORS = [make_customers, make_mixed_blobs, make_student, make_ten_cluster]


@pytest.mark.parametrize("make", GENERATORS)
def test_the_seed_alone_decides_the_table(make):
    table, classes = make(120, random_state=3)
    again, classes_again = make(120, random_state=3)
    assert len(table) == len(classes) == 120
    pd.testing.assert_frame_equal(table, again)
    assert_array_equal(classes, classes_again)
    assert not table.equals(make(120, random_state=4)[0])


@pytest.mark.parametrize("make", GENERATORS)
@pytest.mark.parametrize("n_rows", [0, -5, 10.5])
def test_a_bad_row_count_is_named(make, n_rows):
    with pytest.raises(InputError, match="n_rows must be a whole number"):
        make(n_rows)


@pytest.mark.parametrize("setting", [{"n_clusters": 0}, {"purity": 1.5}, {"n_levels": 0}, {"n_numeric": -1}])
def test_a_bad_blob_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        make_mixed_blobs(**setting)


def test_ten_cluster_classes_score_near_the_published_utility():
    table, classes = make_ten_cluster()
    assert_array_equal(np.bincount(classes), [100] * 10)
    utility = reference.category_utility(reference.Table.of(table, "zscore"), classes)
    assert utility == pytest.approx(0.1868, rel=0.02)


def test_a_students_product_and_department_each_tell_the_college():
    table, colleges = make_student()
    assert table.shape == (600, 5)
    for name in ("product", "department"):
        assert_array_equal((pd.crosstab(table[name], colleges) > 0).sum(axis=1), [1] * 6)


def test_blobs_have_the_separation_and_purity_asked_for():
    table, classes = make_mixed_blobs(20_000, 5, 3, 2, separation=4, purity=0.6, n_levels=4, dtype="float32")
    numbers = table.select_dtypes("float32").groupby(classes)
    assert pdist(numbers.mean()).min() == pytest.approx(4, abs=0.1)
    assert_allclose(numbers.std(), np.ones((5, 3)), atol=0.05)
    favourite_share = pd.crosstab(classes, table["c1"], normalize="index").max(axis=1)
    assert_allclose(favourite_share, 0.6 + 0.4 / 4, atol=0.03)


@pytest.mark.parametrize(("k", "n_numeric", "n_categorical"), [(1, 2, 2), (3, 0, 2), (3, 1, 0), (40, 1, 1)])
def test_blobs_take_any_shape(k, n_numeric, n_categorical):
    table, classes = make_mixed_blobs(200, k, n_numeric, n_categorical, n_levels=300)
    assert table.shape == (200, n_numeric + n_categorical)
    assert not table.isna().any(axis=None)
    assert len(np.unique(classes)) == k


def test_customer_segments_are_the_same_for_every_seed():
    def medians(seed):
        table, segments = make_customers(4000, seed)
        return table[["age", "income", "basket_value"]].astype(float).groupby(segments).median()

    assert_allclose(medians(0), medians(1), rtol=0.05)


def test_customers_look_like_a_raw_export():
    table, _ = make_customers()
    assert table["customer_id"].is_unique
    assert pd.api.types.is_datetime64_dtype(table["joined"])
    assert list(table.columns[table.isna().any()]) == ["age", "income", "region"]
    assert table.isna().mean().max() < 0.05


def test_a_month_later_those_who_churned_are_gone_and_prices_are_higher():
    before, after = make_customer_months()
    customers, segments = make_customers()
    pd.testing.assert_frame_equal(before.drop(columns="churned"), customers)
    assert after.dtypes.equals(customers.dtypes)
    assert after["customer_id"].is_unique
    stayed = before["customer_id"].isin(after["customer_id"])
    assert_array_equal(stayed, before["churned"] == "no")
    assert stayed.groupby(segments).mean().idxmin() == 1
    assert (after["basket_value"] / before["basket_value"]).median() == pytest.approx(1.2, abs=0.001)
    assert (after["plan"] == "plus").mean() == pytest.approx(0.1, abs=0.02)
