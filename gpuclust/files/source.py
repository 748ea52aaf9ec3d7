"""The bytes of one input: a file, a pipe or standard input, compressed or not."""

import os
import sys
from pathlib import Path
from typing import Literal

import pyarrow as pa

from gpuclust.errors import InputError
from gpuclust.files.atomic import is_stream

Format = Literal["text", "parquet", "excel"]

_GZIP = b"\x1f\x8b"
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
}


class Source:
    """An input that can be opened any number of times. What comes through a pipe is held in memory.

    Attributes
    ----------
    name : what messages call it.
    format : told by its first bytes, because a pipe has no extension and exports often have the wrong one.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = "standard input" if os.fspath(path) == "-" else os.fspath(path)
        self._content = _content(path)
        self._compression: str | None = None
        if self._start().startswith(_GZIP):
            self._compression = "gzip"
        if not (start := self._start()):
            raise InputError(f"{self.name} is empty.")
        self.format = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")

    def open(self) -> pa.NativeFile:
        """The uncompressed bytes, from the start."""
        return pa.input_stream(self._content, compression=self._compression)

    def open_seekable(self) -> pa.NativeFile:
        if not self._compression:
            return self.open()
        with self.open() as stream:
            return pa.BufferReader(stream.read_buffer())

    def _start(self) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(8))


def _content(path: str | os.PathLike[str]) -> Path | pa.Buffer:
    if os.fspath(path) == "-":
        return pa.py_buffer(sys.stdin.buffer.read())
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file.")
    return pa.py_buffer(path.read_bytes()) if is_stream(path) else path
