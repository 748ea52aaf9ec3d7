"""CSV and TSV files, read as text by pyarrow and written as they were read.

pyarrow knows no line numbers, drops a stray quote, and lets an unclosed one swallow rows. So Python's slower
reader gives the first rows, names the line of a fault, and checks files in which a quote is out of place.
"""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpuclust.errors import Argument, InputError
from gpuclust.files.batches import STRING, Batch, Origin, Output, ReadOptions, as_text
from gpuclust.files.dialect import Dialect, Quotes, find_dialect, open_text, survey_quotes
from gpuclust.files.formats import TABBED, extension_of
from gpuclust.files.grid import Grid
from gpuclust.files.header import Header, Row, find_header
from gpuclust.files.source import ByteSource

_BLOCK_BYTES = 2**23  # also the longest row
_WRITTEN_CELLS = 2**21  # at a time
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read_text(source: ByteSource, options: ReadOptions) -> Iterator[Batch]:
    dialect = find_dialect(source, options.sep, options.encoding)
    origin = Origin(
        source.name, "text", dialect.separator, dialect.encoding, dialect.line_end, dialect.declared
    )
    header = find_header(_rows(source, dialect), options.header_row, f"{source.name}, line")
    frames = _frames(source, dialect, header, options.batch_rows)
    return Grid(origin, header, frames, partial(_locate, source, dialect, header)).batches()


def _frames(
    source: ByteSource, dialect: Dialect, header: Header, batch_rows: int | None
) -> Iterator[pd.DataFrame]:
    first_row = 0
    try:
        with ThreadPoolExecutor(1) as pool:
            quotes = pool.submit(survey_quotes, source, dialect)
            if not any(_data_rows(source, dialect, header)):
                tables: Iterable[pa.Table] = [_schema(header).empty_table()]
            elif batch_rows is None:
                tables = [_parse_whole(source, dialect, header, quotes)]
            else:
                tables = _parse_batches(source, dialect, header, batch_rows)
        for table in tables:
            frame = table.to_pandas(types_mapper=lambda _: STRING)
            frame.index, frame.columns = range(first_row, first_row + len(frame)), range(table.num_columns)
            first_row += len(frame)
            yield frame
        if not quotes.result().regular:
            _refuse_faulty_line(source, dialect, header)
    except (pa.ArrowInvalid, UnicodeError):
        _refuse_faulty_line(source, dialect, header)
        raise


def _parse_whole(source: ByteSource, dialect: Dialect, header: Header, quotes: Future[Quotes]) -> pa.Table:
    """First as if each row were one short line, which lets all threads parse blocks that stay in cache."""
    block_bytes = min(_BLOCK_BYTES, max(2**20, 2**16 * len(header.columns)))
    with suppress(pa.ArrowInvalid), source.open() as stream:
        table = pyarrow.csv.read_csv(stream, **_options(dialect, header, block_bytes, multiline=False))
        if not quotes.result().multiline:
            return table
        del table
    with source.open() as stream:
        return pyarrow.csv.read_csv(stream, **_options(dialect, header))


def _parse_batches(
    source: ByteSource, dialect: Dialect, header: Header, batch_rows: int
) -> Iterator[pa.Table]:
    held = _schema(header).empty_table()
    with source.open() as stream:
        for block in pyarrow.csv.open_csv(stream, **_options(dialect, header)):
            held = pa.concat_tables([held, pa.Table.from_batches([block])])
            while len(held) > batch_rows:
                yield held[:batch_rows]
                held = held[batch_rows:]
    yield held


def _schema(header: Header) -> pa.Schema:
    return pa.schema((str(column), pa.large_string()) for column in range(len(header.columns)))


def _options(
    dialect: Dialect, header: Header, block_bytes: int = _BLOCK_BYTES, multiline: bool = True
) -> dict[str, Any]:
    def skip_blank(row: Any) -> str:
        return "error" if row.text.strip(f' \t\r"\x1a{dialect.separator}') else "skip"

    schema = _schema(header)
    return {
        "read_options": pyarrow.csv.ReadOptions(
            block_size=block_bytes,
            skip_rows=header.last_line,
            column_names=schema.names,
            encoding=dialect.encoding.removesuffix("-sig"),
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quoted and '"',
            escape_char=dialect.escape or False,
            newlines_in_values=dialect.quoted and multiline,
            invalid_row_handler=skip_blank,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=not dialect.is_ascii
        ),
    }


def _rows(source: ByteSource, dialect: Dialect) -> Iterator[Row]:
    """Every row, up to the first with bytes that do not decode or a quote that runs on."""
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    line = 1
    with open_text(source, dialect.encoding) as text:
        reader = csv.reader(
            text,
            delimiter=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            escapechar=dialect.escape,
            strict=True,
        )
        try:
            for cells in reader:
                "".join(cells).encode()  # fails on the surrogates that stand for bad bytes
                if line > 1 or not dialect.declared:
                    yield Row(line, reader.line_num, cells)
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{source.name}, line {line}: a quote is opened and not closed at the end of its cell; "
                'close it there, and write any quote inside the cell as "".'
            ) from None
        except UnicodeError:
            raise InputError(
                f"{source.name}, line {line} is not {dialect.encoding} text; set ",
                Argument("encoding"),
                " to what it is.",
            ) from None


def _data_rows(source: ByteSource, dialect: Dialect, header: Header) -> Iterator[Row]:
    return (row for row in _rows(source, dialect) if row.line > header.last_line and row.cells)


def _refuse_faulty_line(source: ByteSource, dialect: Dialect, header: Header) -> None:
    for row in _data_rows(source, dialect, header):
        if len(row.cells) != len(header.columns) and row.filled:
            raise InputError(
                f"{source.name}, line {row.line} has {len(row.cells)} cell(s) where the table has "
                f"{len(header.columns)}; mend or delete it, or if {dialect.separator!r} is not the "
                "separator, name that with ",
                Argument("sep"),
                ".",
            )


def _locate(source: ByteSource, dialect: Dialect, header: Header, number: int) -> str:
    parsed = (row for row in _data_rows(source, dialect, header) if len(row.cells) == len(header.columns))
    return f"{source.name}, line {next(islice(parsed, number, None)).line}"


def write_text(file: IO[bytes], output: Output) -> None:
    """pyarrow's own writer puts quotes around all text, and here every cell is text."""
    chunks = _chunks(output)
    if file.isatty():  # no cell may act as a terminal command
        chunks = (_CONTROLS.sub(" ", chunk.decode()).encode() for chunk in chunks)
    elif output.origin.encoding != "utf-8":
        chunks = codecs.iterencode(map(bytes.decode, chunks), output.origin.encoding)
    try:
        file.writelines(chunks)
    except UnicodeEncodeError as error:
        raise InputError(
            f"Cannot write {output.path}: {output.origin.encoding} has no "
            f"{error.object[error.start]!r}; write .xlsx or .parquet."
        ) from None


def _chunks(output: Output) -> Iterator[bytes]:
    separator, line_end = _separator(output), output.origin.line_end
    if output.origin.declared:
        yield f"sep={separator}{line_end}".encode()
    for number, frame in enumerate(output.frames):
        for names in output.header(frame) if number == 0 else ():
            yield from _lines(
                [pa.chunked_array([[name]], pa.large_string()) for name in names], separator, line_end
            )
        columns = [as_text(column) for _, column in frame.items()]
        step = max(1, _WRITTEN_CELLS // len(columns))
        for start in range(0, len(frame), step):
            yield from _lines([column[start : start + step] for column in columns], separator, line_end)


def _separator(output: Output) -> str:
    """The input's, unless the two names differ in a way that asks for another."""
    separator, extension = output.origin.separator or ",", extension_of(output.path)
    if extension == ".csv" and separator == "\t" and extension_of(output.origin.source) in TABBED:
        return ","
    return "\t" if extension in TABBED else separator


def _lines(columns: list[pa.ChunkedArray], separator: str, line_end: str) -> Iterator[bytes]:
    cells = [_quoted(column, f'{separator}"\r\n') for column in columns]
    cells[-1] = _join(cells[-1], _scalar(line_end))
    return map(_raw_text, _join(*cells, between=separator).chunks)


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
