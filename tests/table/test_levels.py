import pandas as pd
import pytest

from tests.table.helpers import (
    column_of,
    fit_column,
)


def test_na_and_none_are_values_among_words():
    assert column_of(["NA", "None", "US", None, ""]).levels.labels == ("NA", "None", "US", None)


def test_rare_levels_are_pooled_only_among_very_many():
    common, rare = [f"c{level}" for level in range(60)] * 50, [f"r{level}" for level in range(80)]
    column, fitted = fit_column(common + rare)
    assert len(column.levels) == 61
    assert "80 rare levels are pooled" in column.reason
    assert set(fitted.rows.codes[-80:, 0]) == {60}
    assert fitted.schema.encode(pd.DataFrame({"x": ["r7"], "flag": 0})).rows.codes[0, 0] == 60
    assert len(column_of(common + rare[:30]).levels) == 90
    assert len(column_of(common + rare, categorical="x").levels) == 140


def test_spaces_case_and_unicode_form_do_not_split_a_level():
    column = column_of(["Male", " male", "MALE ", "no", "No", "Jose\u0301", "Jos\xe9\xa0"])
    assert len(column.levels) == 3
    assert "'Male' and 'male' are one level" in column.reason
    assert column_of(["Y", "n", "y", "N"]).levels.labels == ("Y", "n")


@pytest.mark.parametrize(
    "values", [["AA", "Aa", "aa"], ["AABB", "AaBb", "aabb"], ["a", "A", "b"], ["mW", "MW", "W"]]
)
def test_codes_that_differ_in_case_stay_apart(values):
    assert column_of(values).levels.labels == tuple(values)


def test_a_stray_address_gets_no_level():
    column, fitted = fit_column(["web", "shop", "phone", "fair", "post", "ann@example.com"] * 3)
    assert column.levels.labels == ("web", "shop", "phone", "fair", "post")
    assert fitted.rows.codes[5, 0] == fitted.layout.n_levels


def test_width_and_a_full_stop_do_not_split_a_level_and_the_usual_spelling_names_it():
    cells = ["EAST", "East.", "\uff25\uff41\uff53\uff54", "East", "East", "West", "North"]
    assert column_of(cells, order_free=True).levels.labels == ("East", "North", "West")
