from itertools import compress, product

import pyarrow as pa

from gpuclust.files.numerals import is_number, numbers_among

PIECES = [
    "",
    "-",
    "(",
    " ",
    "12",
    ".5",
    ",000",
    "e3",
    "$",
    "US$",
    "A€",
    "kr.",
    "Rs",
    "zł",
    "TRUE",
    "Inf",
    "x",
    "٣",
]


def test_the_quick_way_finds_the_same_numbers():
    cells = list(map("".join, product(PIECES, repeat=3)))
    found = numbers_among(cells)
    assert found == set(compress(cells, is_number(pa.array(cells))))
    assert {"US$12", "kr.12.5", "TRUE"} < found
