import json
from typing import NamedTuple

import pytest

from gpuclust.cli import run
from gpuclust.datasets import make_customers


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def result(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def gpuclust(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. Arguments with spaces follow the first."""
    monkeypatch.chdir(tmp_path)

    def command(words, *more):
        status = run([*words.split(), *map(str, more)])
        return Ran(status, *capsys.readouterr())

    return command


@pytest.fixture
def customers(tmp_path):
    """The table in customers.csv."""
    table, _ = make_customers(300, random_state=0)
    table["region"] = table["region"].replace({"East": "Zürich", "West": "São Paulo"})
    table.to_csv(tmp_path / "customers.csv", index=False)
    return table
