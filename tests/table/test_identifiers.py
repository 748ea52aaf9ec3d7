import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from tests.table.helpers import (
    column_of,
    fit_column,
)


@pytest.mark.parametrize(
    "name", ["id", "CustomerID", "customerid", "order_no", "Account Number", "Unnamed: 0"]
)
def test_nearly_unique_integers_named_like_an_id_are_ignored(rng, name):
    values = rng.choice(10**6, 40, replace=False)
    assert column_of(values, name=name).kind == "ignored"


@pytest.mark.parametrize("name", ["paid", "valid", "humidity", "number_of_visits", "income", "price index"])
def test_unique_integers_under_another_name_are_numeric(rng, name):
    assert column_of(rng.choice(10**6, 200, replace=False), name=name).kind == "numeric"


def test_a_running_row_number_is_ignored_from_fifty_rows(rng):
    for values in (
        np.arange(50),
        rng.permutation(80) + 1,
        np.arange(20_000.0),
        np.delete(np.arange(99), [4, 50]),
    ):
        assert column_of(values).reason == "a running row number"
    assert column_of(np.arange(60) ** 2, name="column 1").kind == "ignored"
    assert column_of(np.arange(49)).kind == "numeric"
    assert column_of(np.arange(60) / 2).kind == "numeric"


def test_mostly_distinct_text_is_ignored():
    names = [f"name {row}" for row in range(30_000)]
    assert column_of(names[:21]).reason == "mostly distinct text"
    assert column_of(names).reason == "mostly distinct text"
    assert column_of(pd.Categorical(names[:100])).reason == "mostly distinct text"
    assert column_of(names[:20]).kind == "categorical"
    assert column_of(names[:30] * 2).kind == "categorical"


def test_values_too_many_to_describe_a_cluster_are_ignored(rng):
    column = column_of([f"shop {level}" for level in rng.permutation(60_000) % 10_000])
    assert column.kind == "ignored"
    assert column_of([f"town {level}" for level in rng.zipf(1.5, 60_000)]).kind == "categorical"


@pytest.mark.parametrize(
    "name",
    [
        "customer_id",
        "CustomerNo",
        "InvoiceNo",
        "id_cliente",
        "SKU",
        "store_id",
        "Product Code",
        "zip",
        "acct",
        "Kundennummer",
    ],
)
def test_many_integers_that_repeat_under_such_a_name_are_ignored(rng, name):
    assert column_of(rng.choice(rng.integers(10_000, 99_999, 300), 2000), name=name).kind == "ignored"


@pytest.mark.parametrize(
    "name", ["Region", "type", "Channel", "store_id", "PaymentType", "type_of_loan", "dept_code", "storeid"]
)
def test_a_few_integers_under_a_name_for_categories_are_categories(rng, name):
    assert column_of(rng.integers(1, 5, 300), name=name).kind == "categorical"
    assert column_of(rng.integers(1, 5, 300), name=name, drop_on_guess=False).kind == "numeric"


@pytest.mark.parametrize("name", ["zip", "ZipCode", "Postal Code", "PLZ", "billing_postcode"])
def test_postal_codes_are_categories(rng, name):
    assert column_of(rng.choice(rng.integers(98_001, 98_200, 60), 900), name=name).kind == "categorical"


@pytest.mark.parametrize(
    "name",
    [
        *(
            "revenue_mobile",
            "mobile",
            "visits_number",
            "no_of_children",
            "orders_per_customer_id",
            "id_count",
        ),
        *("sales_region", "population_by_zip", "purchases_in_store", "store", "index", "calls_phone", "year"),
    ],
)
def test_a_name_alone_discards_no_quantity(rng, name):
    for values in (rng.normal(200_000, 30_000, 500).round(), rng.poisson(4, 500)):
        assert column_of(values, name=name).kind == "numeric"


@pytest.mark.parametrize(
    ("name", "spelling", "count"),
    [
        ("x", "user{}@example.com", 2),
        ("x", "Ann <ann{}@mail.example.org>", 70),
        ("customer_id", "C{}", 8),
        ("Customer Name", "Firm {}", 90),
        ("x", "CG-{:05}", 90),
        ("x", "{:032x}", 90),
        ("Phone", "+47 555 {:03}", 90),
    ],
)
def test_text_identifiers_that_repeat_leave_no_trace(rng, name, spelling, count):
    cells = [spelling.format(each) for each in rng.integers(0, count, 600)]
    column, fitted = fit_column(cells, name=name)
    assert column.kind == "ignored"
    assert cells[0] not in str(fitted.schema.to_dict())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer", ["new", "returning", "lapsed"]),
        ("state_code", [first + second for first in "ABCDEFG" for second in "HIJKLMN"]),
        ("Country Name", [f"Land {first}{second}" for first in "abcdefg" for second in "hijklmn"]),
        ("model", [f"A{number}" for number in range(40)]),
    ],
)
def test_coarse_text_stays_a_category(rng, name, values):
    assert column_of(rng.choice(values, 900), name=name).kind == "categorical"


def test_unique_padded_numbers_are_identifiers(rng):
    assert column_of([f"{each:010}" for each in rng.integers(0, 10**9, 60)]).kind == "ignored"


def test_an_ignored_identifier_is_read_only_in_the_sample(rng, monkeypatch):
    lengths, encode = [], pc.dictionary_encode
    monkeypatch.setattr(pc, "dictionary_encode", lambda text: lengths.append(len(text)) or encode(text))
    assert column_of(pd.Series(rng.integers(0, 5000, 50_000)).astype(str) + "-b7").kind == "ignored"
    assert lengths == [4096]


def test_a_run_of_years_is_no_row_number():
    assert column_of(np.arange(1950, 2025)).kind == "numeric"


def test_stock_codes_with_a_letter_are_no_billions(rng):
    cells = [f"{code}{'B' * (code % 7 == 0)}" for code in rng.integers(20_000, 20_400, 2000).tolist()]
    assert column_of(cells, name="StockCode").kind == "ignored"
