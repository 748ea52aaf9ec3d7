from pathlib import Path

import pytest

from gpuclust.estimators.base import Clusterer
from gpuclust.files import writing


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o customers.csv", "would overwrite the input"),
        ("-o link.csv", "would overwrite the input"),
        ("--model ./customers.csv", "would overwrite the input"),
        ("--report hard.html", "would overwrite the input"),
        ("--model same --report same", "would overwrite what --model writes"),
        ("-o out.csv --report out.csv", "would overwrite what --output writes"),
        ("-o absent/out.csv", "does not exist"),
        ("--report .", "is a folder"),
        ("-o out.json", "end its name in"),
        ("-o out.xlsx", "holds 100 rows"),
        ("-o - --json", "cannot share standard output"),
        ("--model -", "needs a file name"),
    ],
)
def test_a_bad_output_path_is_refused_before_the_fit(gpuclust, customers, monkeypatch, flags, cause):
    monkeypatch.delattr(Clusterer, "fit")
    monkeypatch.setattr(writing, "SHEET_ROWS", 100)
    Path("link.csv").symlink_to("customers.csv")
    Path("hard.html").hardlink_to("customers.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = gpuclust(f"cluster customers.csv {flags}")
    assert ran.status == 2
    assert cause in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
