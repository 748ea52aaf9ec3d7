import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from gpuclust import KPrototypes
from gpuclust.datasets import make_customer_months
from gpuclust.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
ID = "customer_id"


@pytest.fixture(scope="module")
def months():
    old, new = make_customer_months(1500)
    model = KPrototypes(4, outcome="churned").fit(old).rename({1: "Students"})
    return model, old, new.sample(frac=0.9, random_state=0)


def test_sizes_and_moves_are_those_of_the_predicted_labels(months):
    model, old, new = months
    found = model.compare(old, new, id=ID)
    before, after = (pd.Series(model.predict(X), X[ID]) for X in (old, new))
    assert_array_equal(found.sizes[["old", "new"]].T, [np.bincount(before), np.bincount(after)])
    assert found.sizes["name"][1] == "Students"
    both = pd.DataFrame({"old": before, "new": after}).fillna(4).astype(int)
    assert_array_equal(found.moves, pd.crosstab(both["old"], both["new"]))
    assert (found.moves.index[-1], found.moves.columns[-1]) == ("joined", "left")
    movers = both.query("old != new and old < 4 and new < 4")
    assert_frame_equal(found.movers.set_index(ID).sort_index(), movers.sort_index(), check_dtype=False)


def test_the_psi_is_the_textbooks(months):
    model, old, new = months
    drift = model.compare(old, new).drift
    edges = [-np.inf, *old["basket_value"].quantile(np.arange(1, 10) / 10, "lower"), np.inf]
    for name, bins in (
        ("basket_value", lambda cells: pd.cut(cells, edges)),
        ("channel", lambda cells: cells),
    ):
        before, after = (bins(X[name]).value_counts(normalize=True) for X in (old, new))
        assert drift["psi"][name] == pytest.approx(
            ((after - before) * np.log(after / before)).sum(), rel=1e-3
        )
    assert drift["new_median"]["basket_value"] == pytest.approx(new["basket_value"].median(), rel=0.01)
    assert drift["new_blank"]["income"] == new["income"].isna().mean()
    assert drift["new_levels"].map(bool).sum() == 1
    assert drift["new_levels"]["plan"] == ["plus"]


def test_it_prints_the_changes_first(months):
    model, old, new = months
    words = " ".join(repr(model.compare(old, new, id=ID)).split())
    assert words.startswith(
        "From 1,500 rows to 1,350 rows. 'basket_value' has drifted: its values are higher"
    )
    assert "of the rows ('plus')" in words
    assert "stayed in their cluster" in words
    assert "No column has drifted" in repr(model.compare(old, old))


def test_a_level_that_both_tables_have_is_not_new(months):
    model, _, new = months
    found = model.compare(new, new)
    assert (found.warnings, found.moves, found.movers) == ([], None, None)
    assert not found.drift["new_levels"].map(bool).any()


@pytest.mark.parametrize("form", ["arrow", "dask"])
def test_any_form_of_the_tables_gives_the_same(months, form):
    model, old, new = months
    convert = (
        pa.Table.from_pandas
        if form == "arrow"
        else lambda X: pytest.importorskip("dask.dataframe").from_pandas(X, 3)
    )
    assert repr(model.compare(convert(old), convert(new), id=ID)) == repr(model.compare(old, new, id=ID))


@pytest.mark.parametrize(
    "respell",
    [
        lambda ids: ids.astype(str) + " ",
        lambda ids: ids.astype(float),
        lambda ids: ids.astype(float).astype(str),
        pd.Categorical,
    ],
)
def test_an_id_matches_whatever_its_type(months, respell):
    model, old, _ = months
    old = old.assign(**{ID: np.arange(len(old))})
    moves = model.compare(old, old.assign(**{ID: respell(old[ID])}), id=ID).moves
    assert np.trace(moves) == len(old)


def test_rows_without_an_id_are_counted_and_not_followed(months):
    model, old, _ = months
    old = old.assign(**{ID: old[ID].mask(old.index < 2).mask(old.index == 2, " ")})
    found = model.compare(old, old, id=ID)
    assert found.moves.sum(axis=None) == len(old) - 3
    assert "Not followed: 6 rows without an ID" in repr(found)


def test_rows_without_a_cluster_have_a_line_of_their_own(months):
    model, old, _ = months
    new = old.copy()
    new.loc[:4, new.columns != ID] = None
    found = model.compare(old, new, id=ID)
    assert found.sizes.loc[-1].tolist()[:3] == ["no cluster", 0, 5]
    assert found.moves[-1].sum() == 5


def test_bad_input_is_named(months):
    model, old, new = months
    with pytest.raises(InputError, match=f"the new table has '{new[ID].iloc[3]}' more than once"):
        model.compare(old, pd.concat([new, new[3:4]]), id=ID)
    with pytest.raises(InputError, match="id names no column of the old table: 'who'"):
        model.compare(old, new, id="who")
    with pytest.raises(InputError, match="the new table has no rows"):
        model.compare(old, new[:0])
    with pytest.raises(InputError, match="lacks columns that the model uses: 'age'"):
        model.compare(old, new.drop(columns="age"))


def test_ticks_and_times_of_day_drift_in_their_own_words(kinds):
    model, _, X = kinds
    new = X.assign(
        opened=X["opened"].str.replace("^1[23]", "16", regex=True),
        vip=None,
        buys=X["buys"].str.replace("milk", "soy"),
    )
    drift = model.compare(X, new).drift
    assert drift.index.is_unique
    assert drift["change"].dropna().to_dict() == {
        "opened": "its values are spread differently",
        "vip": "ticks went from 33% to 0% of the rows",
        "buys: milk": "ticks went from 28% to 0% of the rows",
    }


def test_the_cluster_that_changed_most_is_named_by_its_number(months):
    model, old, _ = months
    shifted = model.compare(old, old[model.labels_ != 2]).warnings[-1]
    assert shifted.endswith(f"cluster 2 went from {np.mean(model.labels_ == 2):.0%} to 0%")
