import json

import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.files.header import told_apart
from gpuclust.files.reading import read_batches, read_table
from gpuclust.files.writing import write_table
from tests.files.helpers import cells, saved, workbook

AGREE = ["Strongly agree", "Somewhat agree", "Neither, nor", "Disagree"]


def qualtrics(tags=True):
    codes = [
        "StartDate",
        "Status",
        "Progress",
        "Duration (in seconds)",
        "Finished",
        "ResponseId",
        "Q1",
        "Q2_1",
        "Q3",
    ]
    wording = ["Start Date", "Response Type", "Progress", "Duration (in seconds)", "Finished", "Response ID"]
    wording += ["How old are you?", 'Rate us,\nfrankly - "Price"', "Pick all; that | apply"]
    header = [codes, wording] + [[json.dumps({"ImportId": code}, separators=",:") for code in codes]] * tags
    rows = [
        [
            f"2024-03-{1 + n % 28:02} 10:00:00",
            "IP Address",
            "100",
            str(60 + 7 * n),
            "True",
            f"R_{n}x",
            str(20 + n),
            AGREE[n % 4],
            "tea,jam"[: 3 + n % 2 * 4],
        ]
        for n in range(30)
    ]
    return header, codes, rows


def survey_monkey(matrix=True):
    top = [
        "Respondent ID",
        "Collector ID",
        "Start Date",
        "Email Address",
        "Your age",
        "Your plan",
        "",
        "What do you buy?",
        "",
        "Rate these",
        "",
        "",
    ]
    parts = [
        "",
        "",
        "",
        "",
        "Open-Ended Response",
        "Response",
        "Other (please specify)",
        "tea",
        "jam",
        "tea",
        "1",
        "2",
    ]
    names = [*top[:6], "Your plan: Other (please specify)", "What do you buy?: tea", "What do you buy?: jam"]
    names += ["Rate these: tea", "Rate these: 1", "Rate these: 2"]
    rows = [
        [
            str(114_000 + 7 * n),
            "4051",
            "03/14/2024 10:00:00 AM",
            "",
            str(20 + n),
            "AB"[n % 2],
            "" if n % 9 else "mine",
            "tea" * (n % 2),
            "jam" * (n % 3 == 0),
            *(str(1 + n * m % 5) for m in (1, 2, 3)),
        ]
        for n in range(30)
    ]
    stop = None if matrix else 6
    return [top[:stop], parts[:stop]], names[:stop], [row[:stop] for row in rows]


def google_forms():
    grid = [
        f"How was it?\nBe frank, please [one | two | {n}]" for n in range(400)
    ]  # longer than a first sample
    names = ["Timestamp", "Why?", *grid, "Why?"]
    rows = [
        ["2024/03/14 10:00:00 AM GMT+1", "a;b", *(f"{AGREE[(n + m) % 4]} | Ja" for m in range(400)), ""]
        for n in range(6)
    ]
    return [names], [*names[:-1], "Why? (2)"], rows


NUMBERS = [[str(9000 + 7 * n), str(20 + n), str(1 + n % 5), str(1 + n % 3)] for n in range(30)]
EXPORTS = {
    "Qualtrics": qualtrics(),
    "Qualtrics without tags": qualtrics(tags=False),
    "SurveyMonkey": survey_monkey(),
    "SurveyMonkey, single choices": survey_monkey(matrix=False),
    "Google Forms": google_forms(),
    "parts of a question": (
        [["ID", "Age", "Rate", ""], ["", "Réponse", "tea", "jam"]],
        ["ID", "Age", "Rate: tea", "Rate: jam"],
        NUMBERS,
    ),
    "years over quarters": (
        [["2023", "", "2024", ""], ["Q1", "Q2", "Q1", "Q2"]],
        ["2023: Q1", "2023: Q2", "2024: Q1", "2024: Q2"],
        NUMBERS,
    ),
    "no units": ([["id", "age", "pay", "tax"], ["", "-", "-", "-"]], ["id", "age", "pay", "tax"], NUMBERS),
    "units": (
        [["id", "age", "pay", "tax"], ["", "years", "EUR", "EUR"]],
        ["id", "age", "pay", "tax"],
        NUMBERS,
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
def test_an_export_is_read_as_it_comes_and_written_back_as_it_was(file, export, separator, encoding):
    header, names, rows = EXPORTS[export]
    path = file(saved([*header, *rows], separator, lineterminator="\r\n").encode(encoding))
    assert cells(read_table(path)) == cells(pd.concat(read_batches(path, 7))) == [names, *rows]
    write_table(path.with_name("out.csv"), [read_table(path)])
    assert path.with_name("out.csv").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_from_a_workbook_below_a_title_and_again_with_labels(tmp_path, export):
    header, names, rows = EXPORTS[export]
    table = read_table(workbook(tmp_path / "in.xlsx", Data=[["Results"], [], *header, *rows]))
    assert cells(table) == [names, *rows]
    for name in ("out.xlsx", "out.csv"):
        write_table(tmp_path / name, [table.assign(cluster=1)])
        assert list(read_table(tmp_path / name)) == [*names, "cluster"]


def test_import_tags_are_never_data(file):
    header, names, rows = qualtrics()
    path = file(saved([*header, *rows]))
    assert cells(read_table(path, header_row=1)) == [names, *rows]
    assert cells(read_table(path, header_row=2)) == [header[1], *rows]


@pytest.mark.parametrize(
    "first",
    [
        ["", "Bob", "Rome", "31"],
        ["", "Bob", "Lyon", ""],
        ["", "Bob", "Oslo", ""],
        ["c0", "Bob", "Oslo", "refused"],
        ["c0", "Response", "Oslo", "n/a"],
    ],
)
def test_an_odd_first_row_of_data_is_no_header(file, first):
    rows = [["id", "name", "city", "age"], first]
    rows += [[f"c{n}", f"n{n}", ("Lyon", "Rome")[n % 2], str(20 + n)] for n in range(1, 30)]
    assert cells(read_table(file(saved(rows)))) == rows


@pytest.mark.parametrize("cell", ["${}.29", "{},5 €", "{}%", "({}.50)", "1,00{}.5", "{}.1 kg", "2024-01-1{}"])
def test_a_first_row_of_numbers_in_any_spelling_is_not_taken_for_names(file, cell):
    path = file(saved([[cell.format(n % 10), f"n{n}"] for n in range(40)]))
    with pytest.raises(InputError, match="line 1 looks like data"):
        read_table(path)
    assert len(read_table(path, header_row=0)) == 40


def test_repeated_names_are_numbered_without_taking_another_name(file):
    assert told_apart(["a", "a", "a (2)", "a"]) == ["a", "a (3)", "a (2)", "a (4)"]
    table = read_table(file("a,b,a \n1,2,3\n"))
    assert (list(table), table.attrs["notes"]) == (
        ["a", "b", "a (2)"],
        ["Numbered 1 repeated column name(s), as in 'a (2)'."],
    )
