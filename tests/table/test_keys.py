import numpy as np
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes
from gpuclust.data import fit_rows
from gpuclust.table.options import ColumnOptions

ORDER = {"qty", "price"}


def word(number):
    """Text without digits, which no rule for identifiers takes for a code."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in str(number)).title()


def orders(n_firms, n_rows=900, seed=0):
    """Two kinds of order, each joined to the record of any firm."""
    rng, names = np.random.default_rng(seed), [word(number) for number in range(n_firms)]
    firms = pd.DataFrame(
        {
            "firm": [f"{name} Ltd" for name in names],
            "boss": [f"Ann {name}" for name in names],
            "road": [f"{name} Road" for name in names],
            "town": [f"{names[at - (at % 6 == 1)]}ton" for at in range(n_firms)],
            "fax": [None if at % 3 else name for at, name in enumerate(names)],
            "country": [word(number) for number in rng.integers(0, max(3, n_firms // 4), n_firms)],
            "segment": rng.choice(["trade", "retail"], n_firms),
            "credit": rng.integers(10, 900, n_firms) * 100.0,
        }
    )
    large = rng.integers(0, 2, n_rows)
    joined = firms.iloc[rng.integers(0, n_firms, n_rows)].reset_index(drop=True)
    return joined.assign(qty=rng.normal(10 + 30 * large, 3), price=rng.normal(90 - 45 * large, 6))


def used(X, **options):
    return {column.name for column in fit_rows(X, ColumnOptions(**options)).schema.used}


@pytest.mark.parametrize(("n_firms", "n_rows"), [(40, 900), (92, 900), (300, 20_000)])
def test_a_joined_record_leaves_its_coarse_attributes_and_its_quantities(n_firms, n_rows):
    assert used(orders(n_firms, n_rows)) == {"country", "segment", "credit", *ORDER}


@pytest.mark.parametrize("n_firms", [12, 50, 92])
def test_keys_do_not_become_the_clusters(n_firms):
    assert AutoKPrototypes().fit(orders(n_firms)[["firm", "boss", "road", "town", *ORDER]]).n_clusters_ == 2


def test_a_few_changed_cells_and_a_numeric_key_do_not_hide_the_record():
    table = orders(60)
    table.loc[::150, "road"] = "New Road"
    table["customer_id"] = pd.factorize(table.pop("firm"))[0] + 1000
    assert used(table) == {"country", "segment", "credit", *ORDER}


def test_a_code_and_its_label_count_once():
    table = orders(30)[["firm", "boss", *ORDER]].rename(columns={"firm": "state", "boss": "short"})
    described = fit_rows(table, ColumnOptions()).schema.describe()
    assert described.loc["state", "kind"] == "categorical"
    assert described.loc["short", ["kind", "reason"]].tolist() == ["ignored", "only repeats the key 'state'"]


def test_columns_that_agree_on_few_values_or_only_mostly_are_clusters():
    few = orders(6)
    assert used(few) == set(few)
    many, rng = orders(40)[["firm", "boss", "road", *ORDER]], np.random.default_rng(1)
    for name in ("firm", "boss", "road"):
        many[name] = many[name].where(rng.random(len(many)) < 0.9, rng.permutation(many[name]))
    assert used(many) == set(many)


def test_a_table_of_nothing_but_a_key_keeps_it():
    assert used(orders(40)[["firm", "boss", "road", "town"]]) == {"firm", "boss", "road", "town"}


def test_the_users_word_wins():
    table = orders(40)
    assert used(table, categorical="boss") == {"boss", "country", "segment", "credit", *ORDER}
    assert used(table, drop_on_guess=False) == set(table)
