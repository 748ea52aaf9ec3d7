import numpy as np
import pandas as pd
import pytest

from tests.table.helpers import as_text, column_of, fit, fit_column, through_json

FOODS = ["beer", "chips", "jam", "milk", "oats"]


def boxes(rng, values, blank=0.5):
    return {name: np.where(rng.random(200) < blank, None, value) for name, value in values.items()}


@pytest.mark.parametrize(
    "values",
    [
        {"newsletter": "x"},
        {"vip": "Yes"},
        {"owns car": 1.0},
        {"buys_tea": "tea", "buys_jam": "jam"},
        {"Which do you use? Radio": "Radio", "TV": "TV"},
        {"Q7_1": 1, "Q7_2": 2, "Q7_3": 3},
        {"a": "Walking", "b": "Cycling", "c": "Bus"},
        {"Tee": "gewählt", "Kaffee": "gewählt"},
    ],
)
@pytest.mark.parametrize("missing", ["skip", "level", "complete"])
def test_one_value_and_blanks_is_a_tick_box_as_a_mark_or_beside_others(rng, values, missing):
    frame = pd.DataFrame({"age": rng.normal(size=200), **boxes(rng, values)})
    for table in (frame, as_text(frame)):
        fitted = fit(table, missing=missing)
        assert all(column.reason.startswith("a tick box") for column in fitted.schema.columns[1:])
        np.testing.assert_array_equal(fitted.rows.codes % 2, frame.iloc[:, 1:].isna())
        assert fitted.rows.codes.max() < fitted.layout.n_levels


@pytest.mark.parametrize(
    ("values", "blank"),
    [
        ({"Country": "US"}, 0.5),
        ({"Country": "US", "Currency": "USD"}, 0.5),
        ({"Country": "US", "Currency": "USD", "Source": "web"}, 0.03),
        ({"Quantity": 1.0}, 0.03),
        ({"active": "yes"}, 0),
    ],
)
def test_a_constant_with_gaps_is_no_tick_box(rng, values, blank):
    fitted = fit(pd.DataFrame({"age": rng.normal(size=200), **boxes(rng, values, blank)}))
    assert [column.reason for column in fitted.schema.columns[1:]] == ["one value"] * len(values)


def test_an_unticked_box_is_no_answer_from_a_row_that_answers_little_else():
    frame = pd.DataFrame(
        {
            "sex": ["f", "m", "f", "m", None],
            "q1": [1, 2, 3, None, None],
            "q2": [3, 1, 2, None, None],
            "tea": ["x", None, "x", None, None],
        }
    )
    fitted = fit(frame, missing="skip")
    assert fitted.rows.codes[:, 1].tolist() == [2, 3, 2, 4, 4]
    assert fitted.rows.weights.tolist() == [1, 1, 1, 1, 0]


def choices(rng, n_rows=200):
    ticks = rng.random((n_rows, len(FOODS))) < 0.4
    return ticks, [[food for food, ticked in zip(FOODS, row, strict=True) if ticked] for row in ticks]


@pytest.mark.parametrize(
    "write", [";".join, ", ".join, " | ".join, "\n".join, "/".join, " ".join, "、".join, list, str, np.array]
)
def test_a_set_is_a_tick_for_each_choice(rng, write):
    ticks, lists = choices(rng)
    column, fitted = fit_column([write(each) for each in lists], name="buys", missing="skip")
    assert [part.name for part in column.parts] == [f"buys: {food}" for food in FOODS]
    np.testing.assert_array_equal(fitted.rows.codes[:, :-1] % 2, ticks)


def test_new_sets_match_in_any_order_and_case(rng):
    frame = pd.DataFrame({"buys": [";".join(each) for each in choices(rng)[1]]})
    schema = through_json(fit(frame).schema)
    rows = schema.encode(pd.DataFrame({"buys": ["Oats; beer;tea", "jams", None]})).rows
    assert schema.decode(rows.numbers, rows.codes).buys.tolist() == ["beer;oats", "", ""]


def test_a_choice_with_a_comma_in_it_counts_once(rng):
    lists = [", ".join(each).replace("jam", "jam (plum, fig)") for each in choices(rng)[1]]
    assert len(column_of(lists).parts) == len(FOODS)


@pytest.mark.parametrize(
    "values",
    [
        ["Yes", "Yes, often", "No", "No, never"],
        [f"{town}, {state}" for town in ("Salem", "Dover", "Troy") for state in ("NY", "OH", "OR")],
        [
            f"{how} {what}".strip()
            for how in ("", "very", "not")
            for what in ("good", "bad", "sure", "very good")
        ],
        [*["Chile", "Peru", "Cuba"] * 20, "Chile/Peru", "Peru/Cuba"],
        ["Asian/Pacific", "White", "Black", "N/A"],
    ],
)
def test_text_with_a_separator_in_it_is_no_set(rng, values):
    assert column_of(rng.choice(values, 200)).parts is None


def test_numbered_choices_are_no_decimals(rng):
    cells = [
        ",".join(map(str, sorted(rng.choice(6, rng.choice([1, 2, 3], p=[0.5, 0.47, 0.03]), replace=False))))
        for _ in range(400)
    ]
    assert len(column_of(cells).parts) == 6
