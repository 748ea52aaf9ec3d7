"""How a text file is written: its encoding, found by chardet; its separator, by CleverCSV; and its quotes."""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuclust.errors import Argument, GpuclustWarning, InputError
from gpuclust.files.source import ByteSource

SEPARATORS = (",", ";", "\t", "|")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp932")
# Offered these, chardet garbles many a Western table. So they are for text with whole words beyond ASCII.
_OTHER_SCRIPTS = ("euc_jp", "gb18030", "big5", "cp949", "cp1251", "cp1253", "cp1255", "cp1256", "cp874")
_LETTERS = re.compile(rb"(?:([\x81-\x9f\xa1-\xff])(?!\1))+")  # a run of them; "£££" is no word
_SAMPLE_BYTES = 2**14
_SCAN_BYTES = 2**18
_SAMPLE_CHARACTERS, _LONGEST_SAMPLE = 2**13, 2**18
_CELL_START, _CELL_END = r"(?<![^,;\t|\r\n])", r"(?![^,;\t|\r\n])"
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
    is_ascii: bool = False


def find_dialect(source: ByteSource, separator: str | None, encoding: str | None) -> Dialect:
    """The file's dialect. A `separator` or `encoding` that is given is taken as it is."""
    sample, has_quotes = _scan(source)
    encoding = _codec(encoding or _detect_encoding(source, sample))
    with open_text(source, encoding) as text:
        lines = text.readlines(_SAMPLE_CHARACTERS) + [text.readline() for _ in range(2)]
        quotes = sum(line.count('"') for line in lines)
        for line in text.readlines(_LONGEST_SAMPLE) if quotes % 2 else ():  # so as not to end inside a cell
            lines.append(line)
            if (quotes := quotes + line.count('"')) % 2 == 0:
                break
    head = "".join(lines)
    if not head.strip():
        raise InputError(f"{source.name} is empty.")
    if declaration := _DECLARATION.fullmatch(lines[0]):
        separator, head = separator or declaration[1], head[len(lines[0]) :]
    escape = "\\" if re.search(rf'{_CELL_START}"[^"]*\\"\w', head) else None  # as Spark writes: "a \"b\" c"
    inside = r'[^"\\]++|\\.' if escape else r'[^"]++|""'
    outline = re.sub(rf'(?s){_CELL_START}"(?:{inside})*+"{_CELL_END}', "x", head)
    line_end = "\r\n" if re.match(r"[^\r\n]*\r\n", lines[0] if declaration else outline) else "\n"
    separator = _one_character(separator) if separator else _detect_separator(source, outline)
    # Databases export tab-separated text with no quoting at all: a quote there belongs to its cell.
    quoted = has_quotes and not (separator == "\t" and re.search(r'(?<![^\t\r\n])"', outline))
    is_ascii = sample.isascii() and encoding == "utf-8"
    return Dialect(
        separator, encoding, line_end, bool(declaration), quoted, escape if quoted else None, is_ascii
    )


def open_text(source: ByteSource, encoding: str) -> io.TextIOWrapper:
    """The file as lines. Bytes that do not decode become lone surrogates, so their line can be named."""
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    return io.TextIOWrapper(source.open(), encoding, errors="surrogateescape", newline="")


class Quotes(NamedTuple):
    """What a file's quotes are like.

    Attributes
    ----------
    regular : they come in pairs, each with a cell's edge or another quote on either side.
    multiline : a pair may enclose a line end, so that one thread has to find where the rows end.
    """

    regular: bool = True
    multiline: bool = False


def survey_quotes(source: ByteSource, dialect: Dialect) -> Quotes:
    """With a bit for each byte, which is several times quicker than visiting each quote."""
    if not dialect.quoted:
        return Quotes()
    is_open, multiline, tail = 0, False, b"\n\n"
    for block in chain(_blocks(source, dialect), [b"\n"]):
        joined = tail + block  # the last byte waits for its neighbour
        tail = joined[-2:]
        if not is_open and b'"' not in joined:
            continue
        text = np.frombuffer(joined, np.uint8)
        quotes, separators = _bits(text == ord('"')), _bits(text == ord(dialect.separator))
        ends = _bits(text == ord("\n")) | (_bits(text == ord("\r")) if b"\r" in joined else 0)
        edges = quotes | separators | ends
        for at in (0, len(text) - 1):  # these two are here only as neighbours
            quotes[at // 64] &= (others := ~np.uint64(1 << at % 64))
            ends[at // 64] &= others
        inside = _running_parity(quotes, is_open)  # set at an opening quote, and clear at a closing one
        follows, precedes = (
            (edges << 1) | (np.roll(edges, 1) >> 63),
            (edges >> 1) | (np.roll(edges, -1) << 63),
        )
        if (quotes & ~((inside & follows) | (~inside & precedes))).any():
            return Quotes(False, True)
        is_open = int(inside[-1] >> 63)
        multiline = multiline or bool((inside & ends).any())
    return Quotes(not is_open, bool(multiline or is_open or dialect.escape))


def _bits(marks: NDArray[np.bool_]) -> NDArray[np.uint64]:
    words = np.zeros(len(marks) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(marks) + 7) // 8] = np.packbits(marks, bitorder="little")
    return words


def _running_parity(bits: NDArray[np.uint64], start: int) -> NDArray[np.uint64]:
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ (bits << np.uint64(shift))
    own = bits >> 63
    return np.asarray(bits ^ -(np.bitwise_xor.accumulate(own) ^ own ^ start), np.uint64)


def _blocks(source: ByteSource, dialect: Dialect) -> Iterator[bytes]:
    with pa.transcoding_input_stream(source.open(), dialect.encoding, "utf-8") as stream:
        yield from iter(partial(stream.read, _SCAN_BYTES), b"")


def _scan(source: ByteSource) -> tuple[bytes, bool]:
    """The bytes that tell most of the encoding, and whether the file has any quote."""
    with source.open() as stream:
        block = stream.read(_SCAN_BYTES)
        sample, has_quotes = block[:_SAMPLE_BYTES], b'"' in block
        while block and block.isascii():  # ASCII says nothing, and the first accent may be far down
            block = stream.read(_SCAN_BYTES)
            has_quotes = has_quotes or b'"' in block
        if block:
            start = int((np.frombuffer(block, np.uint8) > 127).argmax()) // _SAMPLE_BYTES * _SAMPLE_BYTES
            block += stream.read(2 * _SAMPLE_BYTES)
            sample = block[start : start + 2 * _SAMPLE_BYTES]
            if len(sample) == 2 * _SAMPLE_BYTES and b"\0" not in sample:  # so as not to end in half a letter
                sample = sample.rstrip(bytes(range(128, 256))) or sample
        rest = chain([block], iter(partial(stream.read, _SCAN_BYTES), b""))
        has_quotes = has_quotes or any(b'"' in block for block in rest)
    return sample, has_quotes


def _detect_encoding(source: ByteSource, sample: bytes) -> str:
    import chardet

    pages: tuple[str, ...] = _ENCODINGS
    words = (
        [] if sample.isascii() else [word for word in re.split(rb'[\s,;"]+', sample) if not word.isascii()]
    )
    if b"\0" not in sample and _are_foreign(set(words)):
        pages, sample = (
            (*pages, *_OTHER_SCRIPTS),
            b" ".join([*words, b""]),
        )  # digits would drown what they say
    found = chardet.detect(sample, include_encodings=pages, no_match_encoding=None)["encoding"]
    if found is None:
        raise InputError(
            f"{source.name} is no kind of table file that is known; if it is text, name its encoding with ",
            Argument("encoding"),
            ".",
        )
    if not _codec(found).startswith("utf") and words:
        word = max(words, key=lambda word: sum(byte > 127 for byte in word[:8])).decode(found, "replace")
        guess = f"{source.name} does not say its encoding, and was read as {found}, which gives {word[:20]!r}"
        warnings.warn(
            GpuclustWarning(guess, "; if that is wrong, set ", Argument("encoding"), "."), stacklevel=2
        )
    return found


def _are_foreign(words: set[bytes]) -> bool:
    """Whether many have three letters beyond ASCII in a row, and one has four, as Western words do not."""
    runs = [max((len(run[0]) for run in _LETTERS.finditer(word)), default=0) for word in words]
    return sum(run > 2 for run in runs) > max(1, len(runs) / 3) and max(runs) > 3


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


def _detect_separator(source: ByteSource, outline: str) -> str:
    """`outline` is the start of the file with a letter for each quoted cell, whose text would mislead."""
    lines = [line for line in re.split(r"[\r\n]+", outline) if line.strip()] or [""]
    even = [
        each for each in SEPARATORS if len({line.count(each) for line in lines}) == 1 and each in lines[0]
    ]
    if len(even) > 1:  # 'Price, EUR;Weight, kg' over '1,5;2,5' is a table of two columns or of three
        raise InputError(
            f"{source.name}: both {even[0]!r} and {even[1]!r} split every line evenly; "
            "name the separator with ",
            Argument("sep"),
            ".",
        )
    if even:  # as in most files, and CleverCSV takes longer to load than they take to read
        return even[0]
    import clevercsv

    clean = outline.replace("\0", "").encode(errors="replace").decode()
    if (found := clevercsv.Detector().detect(clean, delimiters=list(SEPARATORS))) is None:
        raise InputError(
            f"{source.name}: cannot tell what separates the cells; name it with ", Argument("sep"), "."
        )
    return found.delimiter or ","
