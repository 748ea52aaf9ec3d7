"""Writing CSV and TSV. pyarrow's own writer puts quotes around all text, and here every cell is text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from gzip import GzipFile
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.files.cells import as_text, header_cells, with_row_labels
from gpuclust.files.dialect import Dialect

_CHUNK_CELLS = 2**21
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_text(file: IO[bytes] | GzipFile, batches: Iterable[pd.DataFrame], dialect: Dialect) -> None:
    chunks = _chunks(batches, dialect)
    if file.isatty():  # no cell may act as a terminal command
        chunks = (_CONTROLS.sub(" ", chunk.decode()).encode() for chunk in chunks)
    elif dialect.encoding != "utf-8":
        chunks = codecs.iterencode(map(bytes.decode, chunks), dialect.encoding)
    for chunk in chunks:
        file.write(chunk)


def _chunks(batches: Iterable[pd.DataFrame], dialect: Dialect) -> Iterator[bytes]:
    if dialect.declared:
        yield f"sep={dialect.separator}{dialect.line_end}".encode()
    for number, batch in enumerate(map(with_row_labels, batches)):
        if number == 0:
            names = [pa.chunked_array([[name]], pa.large_string()) for name in header_cells(batch)]
            yield from _lines(names, dialect)
        columns = [as_text(column) for _, column in batch.items()]
        step = max(1, _CHUNK_CELLS // len(columns))
        for start in range(0, len(batch), step):
            yield from _lines([column[start : start + step] for column in columns], dialect)


def _lines(columns: list[pa.ChunkedArray], dialect: Dialect) -> Iterator[bytes]:
    cells = [_quoted(column, f'{dialect.separator}"\r\n') for column in columns]
    cells[-1] = _join(cells[-1], _scalar(dialect.line_end))
    return map(_raw_text, _join(*cells, between=dialect.separator).chunks)


def _quoted(column: pa.ChunkedArray, special: str) -> pa.ChunkedArray:
    if not _holds_any(column, special):
        return column
    enclosed = _join(_scalar('"'), pc.replace_substring(column, '"', '""'), _scalar('"'))
    return pc.if_else(pc.match_substring_regex(column, f"[{re.escape(special)}]"), enclosed, column)


def _join(*parts: pa.ChunkedArray | pa.Scalar, between: str = "") -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*parts, _scalar(between), null_handling="replace")


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _holds_any(column: pa.ChunkedArray, characters: str) -> bool:
    """Whether a text column may hold one of these ASCII characters. Far quicker than asking each cell."""
    return any(
        character in text for text in map(_raw_text, column.chunks) for character in characters.encode()
    )


def _raw_text(texts: pa.LargeStringArray) -> bytes:
    """All the cells, end to end."""
    _, offsets, data = texts.buffers()
    if not len(texts) or not data:
        return b""
    ends = memoryview(offsets).cast("q")
    return bytes(data[ends[texts.offset] : ends[texts.offset + len(texts)]].to_pybytes())
