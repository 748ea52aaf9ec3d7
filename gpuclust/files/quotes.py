"""Quick tests of a text file's quotes, which spare most files a slower reading."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from gpuclust.files.dialect import Dialect
from gpuclust.files.source import Source

_SCAN_BYTES = 2**18


def has_quotes(source: Source, dialect: Dialect) -> bool:
    return any(b'"' in block for block in _blocks(source, dialect))


def quotes_enclose_cells(source: Source, dialect: Dialect) -> bool:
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


def _blocks(source: Source, dialect: Dialect) -> Iterator[bytes]:
    with pa.transcoding_input_stream(source.open(), dialect.encoding, "utf-8") as stream:
        yield from iter(partial(stream.read, _SCAN_BYTES), b"")
