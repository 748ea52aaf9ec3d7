"""How a text file is written: its encoding, found by chardet; its separator, by CleverCSV; and its quotes."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from gpuclust.errors import Argument, InputError
from gpuclust.files.source import ByteSource

SEPARATORS = (",", ";", "\t", "|")
# Given more code pages to choose from, chardet takes many a Western table for Baltic, Thai or Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE_BYTES = 2**16
_SCAN_BYTES = 2**18
_SAMPLE_CHARACTERS = 2**14
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """What it takes to read a text file."""

    separator: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"
    declared: bool = False  # the first line is Excel's "sep=;"
    quoted: bool = True
    escape: str | None = None


def find_dialect(source: ByteSource, separator: str | None, encoding: str | None) -> Dialect:
    """The file's dialect. A `separator` or `encoding` that is given is taken as it is."""
    encoding = _codec(encoding or _detect_encoding(source))
    with open_text(source, encoding) as text:
        lines = text.readlines(_SAMPLE_CHARACTERS) + [text.readline() for _ in range(2)]
    if not "".join(lines).strip():
        raise InputError(f"{source.name} is empty.")
    line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    declaration = _DECLARATION.fullmatch(lines[0])
    if declaration:
        separator, lines = separator or declaration[1], lines[1:]
    separator, quoted, escape = _detect_separator(source, lines, separator and _one_character(separator))
    return Dialect(separator, encoding, line_end, bool(declaration), quoted, escape)


def open_text(source: ByteSource, encoding: str) -> io.TextIOWrapper:
    """The file as lines. Bytes that do not decode become lone surrogates, so their line can be named."""
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    return io.TextIOWrapper(source.open(), encoding, errors="surrogateescape", newline="")


def has_quotes(source: ByteSource, dialect: Dialect) -> bool:
    return any(b'"' in block for block in _blocks(source, dialect))


def quotes_enclose_cells(source: ByteSource, dialect: Dialect) -> bool:
    """Whether the quotes come in pairs, each with a cell's edge or another quote on either side."""
    is_edge = np.isin(np.arange(256), list(f'{dialect.separator}"\r\n'.encode()))
    inside, tail = 0, b"\n\n"
    for block in chain(_blocks(source, dialect), [b"\n"]):
        if b'"' in block or b'"' in tail:
            text = np.frombuffer(tail + block, np.uint8)
            before = np.flatnonzero(text[1:-1] == ord('"'))  # the last byte waits for its neighbour
            opening, closing = before[inside::2], before[1 - inside :: 2]
            if not (is_edge.take(text.take(opening)).all() and is_edge.take(text[2:].take(closing)).all()):
                return False
            inside = (inside + len(before)) % 2
        tail = (tail + block[-2:])[-2:]
    return not inside


def _blocks(source: ByteSource, dialect: Dialect) -> Iterator[bytes]:
    with pa.transcoding_input_stream(source.open(), dialect.encoding, "utf-8") as stream:
        yield from iter(partial(stream.read, _SCAN_BYTES), b"")


def _detect_encoding(source: ByteSource) -> str:
    import chardet

    with source.open() as stream:
        first = sample = stream.read(_SAMPLE_BYTES)
        while sample and sample.isascii():  # ASCII says nothing, and the first accent may be far down
            sample = stream.read(_SAMPLE_BYTES)
    found = chardet.detect(sample or first, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if found is None:
        raise InputError(
            f"{source.name} is not a CSV, Parquet or Excel file; if it is text, name its encoding with ",
            Argument("encoding"),
            ".",
        )
    return found


def _codec(encoding: str) -> str:
    try:
        "text".encode(encoding)
    except LookupError:
        raise InputError(
            Argument("encoding"), f" must be a name such as utf-8 or cp1252, not {encoding!r}."
        ) from None
    name = codecs.lookup(encoding).name
    return "utf-8" if name == "ascii" else name


def _one_character(separator: str) -> str:
    separator = "\t" if separator.lower() in ("tab", r"\t") else separator
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(
            Argument("sep"), f" must be one character, such as ';', or 'tab', not {separator!r}."
        )
    return separator


def _detect_separator(
    source: ByteSource, lines: list[str], given: str | None
) -> tuple[str, bool, str | None]:
    """The separator, whether quotes enclose cells, and the character that escapes a quote."""
    import clevercsv

    sample = "".join(lines).replace("\0", "").encode(errors="replace").decode()  # it accepts only clean text
    found = clevercsv.Detector().detect(sample, delimiters=[given] if given else list(SEPARATORS))
    if found is None:
        if given:
            return given, True, None
        raise InputError(
            f"{source.name}: cannot tell what separates the cells; name it with ", Argument("sep"), "."
        )
    separator = given or found.delimiter or ","
    if not given and not found.quotechar:
        _refuse_rival(source, lines, separator)
    # Databases export tab-separated text with no quoting at all: a quote there belongs to its cell.
    quoted = separator != "\t" or bool(found.quotechar) or '"' not in sample
    escaped = found.escapechar == "\\" and re.search(r'\\"\w', sample)  # as Spark writes: "a \"b\" c"
    return separator, quoted, "\\" if quoted and escaped else None


def _refuse_rival(source: ByteSource, lines: list[str], separator: str) -> None:
    """'Price, EUR;Weight, kg' over '1,5;2,5' is a table of two columns or of three."""
    for rival in SEPARATORS:
        counts = {line.count(rival) for line in lines if line.strip()}
        if rival != separator and len(counts) == 1 and counts != {0}:
            raise InputError(
                f"{source.name}: both {separator!r} and {rival!r} split every line evenly; "
                "name the separator with ",
                Argument("sep"),
                ".",
            )
