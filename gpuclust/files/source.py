"""The bytes of one input: a file, a pipe or standard input, compressed or not."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gpuclust.errors import Argument, InputError
from gpuclust.files.atomic import is_stream
from gpuclust.files.formats import FORMATS

_GZIP = b"\x1f\x8b"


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
        if self._start().startswith(_GZIP):
            self._compression = "gzip"
        if not (start := self._start()):
            raise InputError(f"{self.name} is empty.")
        self.format = next(kind for kind in FORMATS if start.startswith(kind.signatures))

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
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}", path=path) from error
