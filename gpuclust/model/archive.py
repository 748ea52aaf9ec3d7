"""The container of a saved model: a zip of one JSON document and some float64 arrays."""

import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust import __version__, limits
from gpuclust.errors import InputError
from gpuclust.files.atomic import replacing
from gpuclust.model.migrations import VERSION, migrate

FORMAT = "gpuclust model"
DOCUMENT = "model.json"
FLOAT = np.dtype("<f8")

# What the libraries, and the code that takes the document apart, raise on bytes that make no sense.
_DAMAGE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    tokenize.TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


class _Refusal(InputError):
    """A file that is whole, but not for this release to open."""


def write_archive(
    path: str | os.PathLike[str], document: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write the file atomically. The same content gives the same bytes."""
    stamp = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    text = json.dumps({**stamp, **document}, allow_nan=False).encode()
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_entry(DOCUMENT), text)
        for name, array in arrays.items():
            with archive.open(_entry(f"{name}.npy"), "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.ascontiguousarray(array, FLOAT), version=(1, 0))
        _check_size(archive, f"Cannot write {path}")


class Archive:
    """An open model file of a format that this release reads, with its document in the latest one."""

    def __init__(self, archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> None:
        self._archive = archive
        _check_size(archive, f"Cannot open {path}")
        foreign = _Refusal(f"{path} is not a gpuclust model.")
        if DOCUMENT not in archive.namelist():
            raise foreign
        entry = self._find(DOCUMENT)
        with archive.open(entry) as stream:
            self.document = json.loads(stream.read(entry.file_size))
        if not isinstance(self.document, dict) or self.document.get("format") != FORMAT:
            raise foreign
        version = self.document["version"]
        require(type(version) is int and version >= 1, "its format version is not a number from 1 up")
        if version > VERSION:
            raise _Refusal(
                f"{path} was saved by a newer gpuclust: it has format {version}, and this release "
                f"({__version__}) reads up to {VERSION}. Upgrade gpuclust to open it."
            )
        self.document = migrate(self.document)

    def array(self, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """A finite array of just this shape, which is checked before any memory is set aside."""
        with self._archive.open(self._find(f"{name}.npy")) as stream:
            np.lib.format.read_magic(stream)
            header = np.lib.format.read_array_header_1_0(stream)
            require(header == (shape, False, FLOAT), f"{name}.npy is not float64 of shape {shape}")
            array = np.frombuffer(stream.read(math.prod(shape) * FLOAT.itemsize), FLOAT).reshape(shape)
            require(not stream.read(1), f"{name}.npy is too long")  # reaching the end checks the CRC
        require(np.isfinite(array).all(), f"{name}.npy holds a number that is not finite")
        return array.astype(np.float64)

    def _find(self, name: str) -> zipfile.ZipInfo:
        require(name in self._archive.namelist(), f"it lacks {name}")
        entry = self._archive.getinfo(name)
        # zipfile puts no bound on what one read of the other methods unpacks.
        known = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        require(known, f"{name} has an unknown compression")
        return entry


@contextmanager
def open_archive(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Open a model file. Whatever goes wrong in the block is reported as damage to the file."""
    try:
        file = open(path, "rb")  # noqa: PTH123, SIM115
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    with file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a gpuclust model.")
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is cut short")
            with zipfile.ZipFile(file) as archive:
                yield Archive(archive, path)
        except _Refusal as refusal:
            raise InputError(str(refusal)) from None
        except _DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise InputError(f"The model {path} is damaged: {cause[:200] or 'it cannot be read'}.") from error


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return entry


def _check_size(archive: zipfile.ZipFile, action: str) -> None:
    if (size := sum(entry.file_size for entry in archive.infolist())) > limits.MAX_MODEL_BYTES:
        raise _Refusal(
            f"{action}: the model unpacks to {size:,} bytes, and the limit is {limits.MAX_MODEL_BYTES:,}."
        )
