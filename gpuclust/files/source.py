"""The bytes of one input: a file, a pipe or standard input, compressed or not."""

import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gpuclust.errors import Argument, InputError
from gpuclust.files.atomic import is_stream
from gpuclust.files.formats import FORMATS, is_aside, is_table

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # a workbook is a zip archive too


class ByteSource:
    """An input that can be opened any number of times. What comes through a pipe is held in memory.

    Attributes
    ----------
    name : what messages call it.
    format : told by its first bytes.
    """

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else path
        self._content = _content(path)
        self._compression: str | None = None
        self._member: str | None = None
        if self._start().startswith(b"PK\x03\x04"):
            self._member = self._only_table()
        start = self._start()
        self._compression = next(
            (name for name, mark in _COMPRESSIONS.items() if re.match(mark, start)), None
        )
        if not (start := self._start()):
            raise InputError(f"{self.name} is empty.")
        self.format = next(kind for kind in FORMATS if re.match(kind.signature, start))

    @property
    def is_packed(self) -> bool:
        return bool(self._compression or self._member)

    def open(self) -> pa.NativeFile:
        """The uncompressed bytes, from the start."""
        if self._member is None:
            return pa.input_stream(self._content, compression=self._compression)
        with self._archive() as archive:  # whose file stays open as long as the member does
            return pa.input_stream(archive.open(self._member), compression=self._compression)

    def open_seekable(self) -> pa.NativeFile:
        if not self.is_packed:
            return self.open()
        with self.open() as stream:
            return pa.BufferReader(stream.read())

    def _start(self) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(64))

    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(
            self._content if isinstance(self._content, Path) else pa.BufferReader(self._content)
        )

    def _only_table(self) -> str | None:
        """The file in a zip archive, or None if the archive is a workbook."""
        with self._archive() as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                return None
            files = [
                each
                for each in archive.infolist()
                if not (each.is_dir() or any(map(is_aside, Path(each.filename).parts)))
            ]
        tables = [each for each in files if is_table(Path(each.filename))] or files
        if len(tables) != 1:
            listed = ", ".join(repr(each.filename) for each in tables[:5]) or "no table"
            raise InputError(f"{self.name} holds {listed}; unpack it, and give one file or their folder.")
        if tables[0].flag_bits & 1:
            raise InputError(f"{self.name} has a password; unpack it first.")
        return tables[0].filename


def _content(name: str) -> Path | pa.Buffer:
    if name == "-":
        return pa.py_buffer(sys.stdin.buffer.read())
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file.")
    return pa.py_buffer(path.read_bytes()) if is_stream(path) else path


@contextmanager
def read_failures(path: str) -> Iterator[None]:
    """Turn what goes wrong with a file into an InputError that names it."""
    try:
        yield
    except InputError as error:
        error.path = path
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not in that encoding; name its own with ", Argument("encoding"), ".", path=path
        ) from None
    except (
        OSError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
    ) as error:
        raise InputError(f"Cannot read {path}: {str(error).partition('\n')[0]}", path=path) from error
