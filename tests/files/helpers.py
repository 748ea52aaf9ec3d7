import csv
import io

import openpyxl

HEADER = ["id", "city", "income", "note"]
ROWS = [
    ["007", "Zürich", "1200.50", "NA"],
    ["12345678901234567890", "São Paulo", "", 'say "hi", ok; a|b'],
    ["3", " Paris ", "3e4", "two\nlines"],
    ["4", "Køge", "17", "€5"],
]


def saved(rows=(HEADER, *ROWS), separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def cells(table):
    return [list(table.columns), *table.fillna("").to_numpy().tolist()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
