import numpy as np
import pandas as pd
import pytest

from gpuclust.errors import InputError
from tests.table.helpers import (
    as_text,
    assert_same_rows,
    column_of,
    fit,
    kinds,
    mixed_frame,
    through_json,
)


def test_the_users_choice_wins():
    fitted = fit(
        mixed_frame(),
        numeric=["customer_id", "member", "zip"],
        categorical=[1, "email"],
        ordinal={"city": ["Oslo", "Lima", "NA", "None", "São Paulo"]},
        ignore="income",
    )
    chosen = {column.name: column.kind for column in fitted.schema.columns if column.reason == "your choice"}
    assert chosen == {
        **dict.fromkeys(["customer_id", "member", "zip"], "numeric"),
        **dict.fromkeys(["age", "email"], "categorical"),
        "city": "ordinal",
        "income": "ignored",
    }


def test_an_ordinal_without_an_order_sorts_its_numbers():
    assert column_of(["10", "9", "100", "9"], ordinal="x").levels.labels == ("9", "10", "100")
    order = ("n/a", "None", "1", "2")
    assert column_of(list(order), ordinal={"x": order}).levels.labels == order


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": ["cty", 99]}, "categorical names no such column: 'cty', 99"),
        ({"categorical": [True, False]}, "names or positions"),
        ({"numeric": "age", "ignore": 1}, "'age' cannot be both numeric and ignored"),
        ({"numeric": "city"}, "'city' is not numeric"),
        ({"ordinal": "city"}, "'city' has no order"),
        ({"ordinal": {"city": ["Oslo", "Lima"]}}, "'city' lacks .*'NA'"),
        ({"ordinal": {"city": ["Oslo", "Oslo"]}}, "repeats a value"),
        ({"column_weights": {"age": -1}}, "'age' has -1"),
        ({"column_weights": [1, 2]}, "each of 10 columns"),
        ({"column_weights": [0] * 10}, "zero for every column"),
        ({"scale": "log"}, "scale must be one of"),
        ({"missing": "drop"}, "missing must be one of"),
    ],
)
def test_a_choice_that_cannot_be_met_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit(mixed_frame(), **options)


AGREEMENT = ["Disagree", "Neutral", "Agree"]


@pytest.fixture
def survey(rng):
    answers = {name: rng.choice(AGREEMENT, 60) for name in ("q1", "q2", "q10", "Rate [tea]", "Why?")}
    return pd.DataFrame({"id": range(60), "age": rng.integers(18, 80, 60), **answers})


def test_one_order_serves_many_columns(survey):
    for ordinal in ({"q*": AGREEMENT, "Rate [*]": AGREEMENT}, {("q1", "q2", "q10", 5): AGREEMENT}):
        assert list(kinds(fit(survey, ordinal=ordinal)).values())[2:] == ["ordinal"] * 4 + ["categorical"]


def test_a_name_counts_before_a_pattern_and_ignoring_before_other_patterns(survey):
    fitted = fit(
        survey,
        ignore=["q?", "Why?"],
        ordinal={"q*": AGREEMENT},
        categorical="q2",
        column_weights={"q10": 3, "q*": 2},
    )
    found = kinds(fitted)
    assert [found[name] for name in ("q1", "q2", "q10", "Why?")] == [
        "ignored",
        "categorical",
        "ordinal",
        "ignored",
    ]
    assert fitted.schema.describe().weight[["q2", "q10"]].tolist() == [2, 3]
    with pytest.raises(InputError, match=r"use names no such column: 'z\*'"):
        fit(survey, use="z*")


def test_use_leaves_out_the_rest_and_keeps_what_it_names(survey):
    survey["months"] = 12 * survey.age

    def used(**options):
        return [column.name for column in fit(survey, **options).schema.used]

    assert used(use=["q*", "age"], ignore="q2") == ["age", "q1", "q10"]
    assert used(use=["i*", "age", "m*"]) == ["age"]
    assert used(use=["id", "age", "months"]) == ["id", "age", "months"]


@pytest.mark.parametrize("form", [pd.DataFrame, as_text])
@pytest.mark.parametrize("zero", [0, "0"])
def test_the_users_missing_values_hold_in_every_kind_of_column(form, zero):
    frame = pd.DataFrame(
        {
            "bmi": [0, 21.5, 30.0, 25.0, 28.0],
            "income": ["refused", "10", "30", "refused", "20"],
            "answer": ["refused", *AGREEMENT, "Agree"],
            "town": ["refused", "Oslo", "Lima", "Rome", "Oslo"],
            "born": ["1900-01-01", "1980-05-01", "1991-02-03", "2001-07-09", "1970-03-03"],
            "children": [0, 1, 2, 0, 3],
        }
    )
    options = {"ordinal": {"answer": AGREEMENT}, "missing": "skip"}
    fitted = fit(form(frame), missing_values={"*": "refused", "bmi": zero, "born": ["1900-01-01"]}, **options)
    blanked = frame.replace({"bmi": 0, "born": "1900-01-01"}, np.nan).replace("refused", None)
    assert_same_rows(fitted.rows, fit(blanked, **options).rows)
    rows, notes = through_json(fitted.schema).encode(frame)
    assert_same_rows(rows, fitted.rows)
    assert fitted.notes.warnings() == notes.warnings() == []


def test_missing_values_hold_in_an_array():
    table = np.array([[0, 1.5], [2, 0], [3, 4], [5, 7]])
    assert_same_rows(fit(table, missing_values=0).rows, fit(np.where(table == 0, np.nan, table)).rows)
