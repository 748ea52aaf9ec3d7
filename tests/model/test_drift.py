import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuclust import KPrototypes, load
from gpuclust.datasets import make_customers
from gpuclust.errors import GpuclustWarning


def shop(n_rows, seed):
    """Unlike the demo's: a long-tailed price, list prices, a rating, rare levels and many blanks."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=n_rows)
    cities = 1 / np.arange(1, 41)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 0.8, n_rows).round(2),
            "fee": rng.choice([9.99, 19.99, 49.99], n_rows, p=[0.5, 0.3, 0.2]),
            "age": (30 + 15 * group + rng.normal(0, 4, n_rows)).round(),
            "rating": np.where(rng.random(n_rows) < 0.3, np.nan, rng.integers(1, 6, n_rows)),
            "plan": np.array(["free", "basic", "pro"])[group],
            "city": rng.choice(
                [f"city {letter}{other}" for letter in "abcde" for other in "stuvwxyz"],
                n_rows,
                p=cities / cities.sum(),
            ),
        }
    )


def customers(n_rows, seed):
    return make_customers(n_rows, seed)[0].rename(columns={"basket_value": "price"})


def halves(table, seed):
    first = np.random.default_rng(seed).permutation(len(table)) < len(table) // 2
    return table[first], table[~first]


def with_a_new_plan(table):
    return table.assign(plan=table["plan"].mask(np.arange(len(table)) % 10 == 0, "plus"))


CHANGES = {
    "blank": ("age", lambda table: table.assign(age=np.nan), "it is empty"),
    "blank category": ("plan", lambda table: table.assign(plan=None), "it is empty"),
    "price rise": ("price", lambda table: table.assign(price=1.2 * table["price"]), "its values are higher"),
    "new plan": ("plan", with_a_new_plan, "new levels went from 0% to 10%"),
}


@pytest.mark.parametrize("make", [customers, shop])
@pytest.mark.parametrize("n_rows", [100, 2000])
def test_two_random_halves_warn_of_nothing_in_95_of_100_tries(make, n_rows):
    table = make(n_rows, 0)
    model = KPrototypes(4, n_init=1).fit(table)
    assert sum(bool(model.compare(*halves(table, seed)).warnings) for seed in range(100)) <= 5


@pytest.mark.parametrize("make", [customers, shop])
@pytest.mark.parametrize("n_rows", [15, 400])
def test_predict_on_fresh_rows_of_the_same_kind_seldom_warns_of_drift(make, n_rows):
    model, fresh = KPrototypes(4, n_init=1).fit(make(2000, 0)), make(100 * n_rows, 1)
    notes = (model.notes(fresh[start::100]) for start in range(100))
    assert sum(any("unseen" not in line for line in lines) for lines in notes) <= 5


@pytest.mark.parametrize("make", [customers, shop])
@pytest.mark.parametrize("change", CHANGES)
def test_each_change_is_named_and_no_other_column_is(make, change):
    column, apply, words = CHANGES[change]
    for seed in range(5):
        old, new = halves(make(4000, seed), seed)
        model = KPrototypes(4, n_init=1).fit(old)
        changes = model.compare(old, apply(new)).drift["change"].dropna()
        assert changes.index.tolist() == [column]
        assert changes[column].startswith(words)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", GpuclustWarning)
            model.predict(apply(new))
        assert any(f"{column!r} ({words}" in str(each.message) for each in said)


@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_change_in_list_prices_is_named(factor):
    old, new = halves(shop(600, 0), 0)
    lines = KPrototypes(3, numeric="fee").fit(old).notes(new.assign(fee=factor * new["fee"]))
    assert "'fee' (its values are" in " ".join(lines)


def test_rows_that_shift_between_clusters_are_warned_of_though_no_column_has_drifted():
    a = np.arange(800) % 2
    b = np.arange(800) // 2 % 2
    model = KPrototypes(4).fit(pd.DataFrame({"a": a, "b": b}))
    with pytest.warns(
        GpuclustWarning, match="at least 50% of the rows have shifted between clusters"
    ) as said:
        model.predict(pd.DataFrame({"a": a, "b": a}))
    assert len(said) == 1


def test_a_tiny_change_is_not_reported_however_many_rows_prove_it():
    old, new = (pd.DataFrame({"x": np.random.default_rng(seed).normal(size=100_000)}) for seed in (0, 1))
    assert KPrototypes(2, n_init=1, max_iter=2).fit(old).compare(old, new + 0.05).warnings == []


def test_the_rows_of_a_weighted_fit_have_not_drifted():
    table = customers(600, 0)
    weights = np.where(table["plan"] == "free", 50, 1)
    assert KPrototypes(4).fit(table, sample_weight=weights).notes(table) == []


def test_a_saved_model_warns_as_the_fitted_one_did(tmp_path):
    old, new = halves(customers(1000, 0), 0)
    model, new = KPrototypes(4).fit(old), new.assign(income=np.nan)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").notes(new) == model.notes(new) != []


@pytest.mark.gpu
def test_an_array_on_a_gpu_is_warned_of_and_compared():
    import cupy

    old = make_customers(600)[0][["visits_per_month", "basket_value"]].to_numpy()
    old, new = cupy.asarray(old), cupy.asarray(old * [1, np.nan])
    model = KPrototypes(3, n_init=1, backend="cupy").fit(old)
    with pytest.warns(GpuclustWarning) as said:
        model.predict(new)
    assert "1 (it is empty)" in str(said[0].message)
    assert [str(each.message) for each in said] == model.notes(new)
    assert model.compare(old, new).drift["change"].dropna().to_dict() == {1: "it is empty"}


def test_a_model_of_format_1_warns_of_a_column_that_has_gone_blank():
    folder = Path(__file__).with_name("format_1")
    model, rows = load(folder / "auto.gpuclust"), pd.read_csv(folder / "rows.csv", dtype=str)
    assert "'age' (it is empty)" in " ".join(model.notes(rows.assign(age=None)))
    assert "'age' (it" not in " ".join(model.notes(rows))
