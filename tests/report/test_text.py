import numpy as np
import pytest

from gpuclust.report import text


@pytest.mark.parametrize(
    ("value", "spread", "expected"),
    [
        (105_731.2, 33_000, "106,000"),
        (41.47, 15, "41.5"),
        (1987.3, 12, "1987.3"),
        (312.4, 7_000, "310"),
        (0.04211, 0.011, "0.0421"),
        (-1e-9, 1, "0.00"),
        (1e9 + 2.5, 2, "1,000,000,002.5"),
        (1.234e300, 5e299, "1.23e+300"),
        (3.21e-12, 1e-12, "3.21e-12"),
        (0, 0, "0.00"),
        (float("nan"), 1, "missing"),
    ],
)
def test_a_number_has_the_digits_that_tell_it_from_its_neighbours(value, spread, expected):
    assert text.number(value, spread) == expected


def test_only_none_is_0_percent_and_only_all_is_100():
    assert list(map(text.percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_shortened_names_keep_both_ends():
    assert text.shortened("question_about_prices_12", 12) == "questio…s_12"


def test_control_characters_are_spelled_out_and_letters_are_kept():
    assert text.printable("Zürich 問\x1b[2J\n\u202e\ud800") == "Zürich 問\\x1b[2J\\n\\u202e\\ud800"


def test_an_exact_value_has_no_trailing_zeros_and_a_year_no_comma():
    values = np.array([8, 1987, 58.899998, 1_234_567])
    assert [text.exactly(value, 5) for value in values] == ["8", "1987", "58.9", "1,234,600"]
