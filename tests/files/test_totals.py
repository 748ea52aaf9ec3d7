import numpy as np
import pytest

from gpuclust.errors import InputError
from gpuclust.files.reading import read_batches, read_table
from tests.files.helpers import cells, saved, workbook

SPELLINGS = {
    "plain": "{:.2f}".format,
    "thousands": "{:,.2f}".format,
    "rounded dollars": "${:,.0f}".format,
    "continental": lambda value: f"{value:_.2f} €".replace(".", ",").replace("_", "."),
    "spaces": lambda value: f"{value:_.2f}".replace(".", ",").replace("_", "\u202f"),
    "kilograms": "{:,.1f} kg".format,
    "accounting": "({:,.2f})".format,
}


def sales(spell=SPELLINGS["plain"], subtotal=None, total=None, size=12, above=False):
    """The header and the data, and the same with totals whose first cell is so worded."""
    random = np.random.default_rng(0)
    header, data, rows, sums = ["city", "units", "income", "joined"], [], [], np.zeros(2)
    for city in ("Berlin", "London", "Paris"):
        numbers = np.column_stack([random.integers(1, 60, size), random.uniform(300, 9000, size)])
        group = [[city, f"{units:.0f}", spell(income), "2022-05-26"] for units, income in numbers]
        units, income = numbers.sum(axis=0)
        added = [] if subtotal is None else [[subtotal.format(city), f"{units:.0f}", spell(income), ""]]
        data, rows, sums = (
            data + group,
            rows + (added + group if above else group + added),
            sums + numbers.sum(axis=0),
        )
    last = [] if total is None else [[total, f"{sums[0]:.0f}", spell(sums[1]), ""]]
    return [header, *data], [header, *rows, *last]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("subtotal", "total"),
    [
        ("{} Total", None),
        ("Subtotal", "Grand Total"),
        ("Total for {}", "Total:"),
        ("{} Ergebnis", "Gesamtergebnis"),
        (None, "All"),
        (None, "Yhteensä"),
        (None, ""),
        ("{}", ""),
    ],
)
def test_totals_are_left_out_with_a_note(file, spelling, subtotal, total):
    data, rows = sales(SPELLINGS[spelling], subtotal, total)
    table = read_table(file(saved(rows)))
    assert cells(table) == data
    assert f"Left out {len(rows) - len(data)} row(s) of totals" in table.attrs["notes"][0]


@pytest.mark.parametrize("arguments", [{"size": 1500}, {"above": True}, {"size": 2}])
def test_subtotals_are_found_wherever_they_are(file, arguments):
    data, rows = sales(subtotal="{} Total", **arguments)
    assert cells(read_table(file(saved(rows)))) == data


@pytest.mark.parametrize("last", ["-", " ", "2022-05-27"])
def test_several_sums_in_the_last_row_need_no_known_word_and_no_empty_cell(file, last):
    data, rows = sales(total="Yhteensä")
    assert cells(read_table(file(saved([*rows[:-1], [*rows[-1][:3], last]])))) == data


def test_one_column_of_numbers_is_enough_beside_a_word(file):
    data, rows = (
        [row[::2] for row in each] for each in sales(SPELLINGS["kilograms"], "{} subtotal", "Overall")
    )
    assert cells(read_table(file(saved(rows)))) == data


def test_a_row_of_averages_goes_too(file):
    data, rows = sales(total="Total")
    means = np.array([row[1:3] for row in data[1:]], float).mean(axis=0)
    assert (
        cells(read_table(file(saved([*rows, ["Average", *(f"{mean:.1f}" for mean in means), ""]])))) == data
    )


def test_a_workbooks_columns_get_their_types_once_the_totals_are_gone(tmp_path):
    rows = [["id", "n"], *([n, 2 * n] for n in range(1, 9)), ["Total", 72]]
    assert list(map(str, read_table(workbook(tmp_path / "in.xlsx", Data=rows)).dtypes)) == ["Int64"] * 2


@pytest.mark.parametrize(("subtotal", "total", "line"), [(None, "Total", 37), ("{} Total", None, 13)])
def test_totals_that_do_not_add_up_are_refused(file, subtotal, total, line):
    _, rows = sales(subtotal=subtotal, total=total)
    with pytest.raises(InputError, match=f"line {line} looks like a row of totals"):
        read_table(file(saved(rows[:1] + rows[2:])))


@pytest.mark.parametrize(("subtotal", "total"), [(None, "Total"), ("{} Total", None)])
def test_in_batches_totals_cannot_be_confirmed(file, subtotal, total):
    with pytest.raises(InputError, match="looks like a row of totals"):
        list(read_batches(file(saved(sales(subtotal=subtotal, total=total)[1])), 16))


@pytest.mark.parametrize("word", ["total", "All", "Total Energies", "average"])
@pytest.mark.parametrize("seed", range(8))
def test_a_category_with_such_a_name_is_data(file, word, seed):
    random = np.random.default_rng(seed)
    kinds = random.choice(["partial", "none", word], 60)
    rows = [["loss", "claims", "grade", "repair"]]
    rows += [[kind, *map(str, random.integers(0, 6, 2)), "" if kind == word else "yes"] for kind in kinds]
    assert cells(read_table(file(saved(rows)))) == rows


def test_a_large_last_row_with_a_gap_is_data(file):
    data, _ = sales()
    data.append(["Rome", "900", "250000.00", ""])
    assert cells(read_table(file(saved(data)))) == data


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("a,b,c\nx,1,u\n\ny,2,v\nTotal,3,\n\n", 2),
        ("a,b\nx,1.5\ny,2\nGesamt:,3.5\n", 2),
        ("a,b,c\nx,1,5\ny,2,6\nx,1,1\ny,4,2\n,8,14\n", 4),
        ("a,b,c\nN,u,1\nN,v,2\nN Total,,3\nS,u,4\nS,v,4\nS Total,,8\n", 4),
        ("a;b;c\nu;1;1,5\nSubtotal;1;1,5\nv;2;2\nw;3;1,5\nSubtotal;5;3,5\nx;1;1\n", 4),
        ("a,b\n" + "x,2\n" * 4 + "Итого:,8\ny,1\n", 5),
    ],
)
def test_totals_go_even_from_a_tiny_table(file, content, n_rows):
    assert len(read_table(file(content))) == n_rows
