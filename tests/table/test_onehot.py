import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder, scale

from gpuclust import AutoKPrototypes, KPrototypes, load
from gpuclust.data import Batches, fit_rows
from gpuclust.errors import GpuclustWarning
from gpuclust.table.options import ColumnOptions


def categories(n=300, seed=0):
    rng = np.random.default_rng(seed)
    levels = {"sales_region": ["East", "North", "South", "West"], "paid": ["n", "y"], "plan": ["A", "M", "Z"]}
    return pd.DataFrame({name: rng.choice(values, n) for name, values in levels.items()})


def level_counts(X, **options):
    return sorted(fit_rows(X, ColumnOptions(**options)).schema.level_counts)


SPELLINGS = {
    "booleans": pd.get_dummies,
    "first dropped": lambda X: pd.get_dummies(X, drop_first=True, dtype=int),
    "text": lambda X: pd.get_dummies(X, dtype=float).astype(str),
    "yes and no": lambda X: pd.get_dummies(X, prefix_sep=": ").map(lambda hot: "Yes" if hot else "No"),
    "no separator": lambda X: pd.get_dummies(X, prefix_sep="", dtype=int),
    "shuffled": lambda X: pd.get_dummies(X, drop_first=True).sample(frac=1, axis=1, random_state=1),
    "no prefix, sorted": lambda X: pd.get_dummies(X, prefix="", prefix_sep="").sort_index(axis=1),
    "one prefix for all": lambda X: pd.get_dummies(X).add_prefix("cat__"),
    "an array": lambda X: OneHotEncoder(sparse_output=False).fit_transform(X),
    "an array, first dropped": lambda X: OneHotEncoder(sparse_output=False, drop="first").fit_transform(X),
    "standardised": lambda X: scale(pd.get_dummies(X, dtype=float)),
    "marks and blanks": lambda X: pd.get_dummies(X).map(lambda hot: "x" if hot else None),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_group_is_the_category_that_it_spells(spelling):
    assert level_counts(SPELLINGS[spelling](categories())) == [2, 3, 4]


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_of_noise_are_no_clusters(drop_first):
    table = pd.get_dummies(categories(), drop_first=drop_first, dtype=int)
    table["spend"] = np.random.default_rng(1).normal(50, 10, len(table))
    assert AutoKPrototypes().fit(table).n_clusters_ == 1


def test_a_fit_is_that_of_the_category_and_speaks_of_the_columns_given(backend_name, tmp_path):
    plain = categories().assign(spend=np.random.default_rng(1).normal(size=300))
    dummies = pd.get_dummies(plain, dtype=int)
    model = KPrototypes(3, backend=backend_name, n_init=1).fit(dummies)
    np.testing.assert_array_equal(model.labels_, KPrototypes(3, n_init=1).fit(plain).labels_)
    centres = model.cluster_centers_
    assert list(centres) == list(dummies)
    assert (centres.filter(like="plan_").sum(axis=1) == 1).all()
    assert (model.column_weights_ == 1).all()
    assert model.columns_.loc["plan_M", "reason"] == "one-hot: 3 columns count as the one category 'plan'"
    assert set(model.profile(dummies).categories.query("column == 'plan'")["level"]) <= {"A", "M", "Z"}
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(dummies.astype(str)), model.labels_)


@pytest.mark.gpu
def test_an_array_on_a_gpu_is_joined_there():
    import cupy

    array = OneHotEncoder(sparse_output=False).fit_transform(categories(2500))
    labels = KPrototypes(3, n_init=1).fit(cupy.asarray(array)).labels_
    np.testing.assert_array_equal(labels.get(), KPrototypes(3, n_init=1).fit(array).labels_)


def test_rows_that_the_sample_missed_lose_nothing():
    table = pd.get_dummies(categories(20_000), dtype=float).assign(plan_rare=0.0)
    seen = fit_rows(table, ColumnOptions()).schema
    assert sorted(seen.level_counts) == [2, 3, 4]
    rows = [19_997, 19_998, 19_999]
    table.loc[rows, ["plan_A", "plan_M", "plan_Z", "plan_rare"]] = [
        [0, 0, 0, 1],
        [1, 1, 0, 0],
        [0, np.nan, 0, 0],
    ]
    options = ColumnOptions(missing="skip")
    schema, _, encoded, _ = fit_rows(table, options)
    (plan,) = (feature for feature in schema.categorical if feature.name == "plan")
    assert set(plan.levels.labels) == {"A", "M", "Z", "rare", "(several)"}
    assert encoded.codes[-1, -1] == sum(schema.level_counts)
    assert Batches([[table[:7000], table[7000:]]], table.shape[1]).fit(options, "numpy").schema == schema


def test_two_marks_in_a_new_row_are_warned_of():
    table = pd.get_dummies(categories())
    with pytest.warns(GpuclustWarning, match="unseen.*1 in 'plan'"):
        KPrototypes(2, n_init=1).fit(table).predict(table[:1].assign(plan_A=True, plan_M=True))


@pytest.mark.parametrize(("n_rows", "width", "share"), [(300, 6, 0.3), (200, 5, 0.02), (1000, 300, 0.01)])
def test_unrelated_flags_stay_apart_even_if_some_never_meet(n_rows, width, share):
    for seed in range(5):
        flags = pd.DataFrame(np.random.default_rng(seed).random((n_rows, width)) < share).add_prefix("has_")
        assert set(level_counts(flags)) == {2}


def test_the_users_word_keeps_flags_apart():
    table = pd.get_dummies(categories()[["plan"]])
    assert level_counts(table, categorical="plan_*") == level_counts(table, drop_on_guess=False) == [2, 2, 2]
    assert level_counts(table, column_weights={"plan_A": 3}) == [2, 3]
