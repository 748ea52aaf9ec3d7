import bz2
import gzip
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from gpuclust.errors import InputError
from gpuclust.files.reading import read_batches, read_table
from tests.files.helpers import HEADER, ROWS, cells, saved, workbook


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped(
        {"a/": "", "a/t.csv": content, "__MACOSX/._t.csv": "x", "README.txt": "x", "a.pdf": "x"}
    ),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_any_format_may_be_packed(tmp_path, file, packer):
    book = workbook(tmp_path / "in.xlsx", Data=[HEADER, *ROWS]).read_bytes()
    for content in (saved().encode(), book, pd.DataFrame(ROWS, columns=HEADER).to_parquet()):
        path = file(PACKERS[packer](content))
        assert cells(read_table(path)) == cells(pd.concat(read_batches(path, 3))) == [HEADER, *ROWS]


@pytest.mark.parametrize("packer", PACKERS)
def test_a_cut_off_archive_is_refused(file, packer):
    with pytest.raises(InputError, match=r"Cannot read .*t\.csv"):
        read_table(file(PACKERS[packer](saved().encode() * 9)[:-20]))


def test_an_archive_of_several_tables_names_them(file):
    with pytest.raises(InputError, match=r"holds 'a\.csv', 'b\.csv'; unpack"):
        read_table(file(zipped({"a.csv": saved(), "b.csv": saved()})))
