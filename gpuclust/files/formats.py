"""The file formats, and the files that a folder or a pattern stands for.

To add a format, write a function that reads it, and one that writes it if it should, and list it in FORMATS.
"""

import glob
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from gpuclust.errors import InputError

type Keys = dict[str, str | None]


class Format(NamedTuple):
    """A kind of table file. Its functions are named, so that its library is imported only when it is met.

    Attributes
    ----------
    signatures : the bytes that it may start with. A pipe has no extension, and exports often a wrong one.
    extensions : what to look for in a folder.
    reader : takes a `ByteSource` and `ReadOptions`, and yields at least one `Batch`.
    writer : takes a binary file and an `Output`. It is chosen by the `written` extensions.
    """

    name: str
    signatures: tuple[bytes, ...]
    extensions: tuple[str, ...]
    reader: str
    writer: str = ""
    written: tuple[str, ...] = ()


TABBED = (".tsv", ".tab")
_TEXT, _PARQUET = (".csv", ".psv", *TABBED), (".parquet", ".pq")
TEXT = Format("text", (b"",), _TEXT, "delimited:read_text", "delimited:write_text", (*_TEXT, ".txt"))
FORMATS = (
    Format("parquet", (b"PAR1\x15",), _PARQUET, "columnar:read_parquet", "columnar:write_parquet", _PARQUET),
    Format(
        "excel",
        (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        (),
        "workbooks:read_sheet",
        "xlsx:write_xlsx",
        (".xlsx",),
    ),
    TEXT,
)

_WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def extension_of(path: str) -> str:
    """In lower case, and without that of its compression."""
    return Path(path.lower().removesuffix(".gz")).suffix


def find_files(path: str) -> dict[str, Keys]:
    """The files in natural order, each with the columns that its folders name, as in ``year=2024/``.

    Anything but a folder or a pattern stands for itself.
    """
    given = Path(path).expanduser()
    if given.is_dir() and path != "-":
        root, found = given, list(filter(_is_table, given.rglob("*")))
        found = [file for file in found if not any(map(_is_aside, file.relative_to(root).parts))]
        lack = f"{path} holds no .csv, .tsv or .parquet file."
    elif _WILDCARD.search(path) and not given.exists():
        root = next(folder for folder in given.parents if not _WILDCARD.search(str(folder)))
        found = [Path(name) for name in glob.glob(str(given), recursive=True)]  # noqa: PTH207 (skips hidden files)
        found = [file for file in found if _is_table(file) or not _is_aside(file.name)]
        lack = f"No file matches {path}."
    else:
        return {path: {}}
    files = sorted((file for file in found if not _holds_nothing(file)), key=_natural_order)
    if not files:
        raise InputError(lack, path=path)
    return {str(file): _keys(file.parent.relative_to(root)) for file in files}


def _is_table(path: Path) -> bool:
    return any(extension_of(path.name) in kind.extensions for kind in FORMATS)


def _is_aside(name: str) -> bool:
    """Hidden, or a writer's own, such as Spark's _SUCCESS and _temporary."""
    return name.startswith((".", "_")) and "=" not in name


def _holds_nothing(path: Path) -> bool:
    """A folder, or the file of no bytes that some writers leave for an empty partition."""
    return path.is_dir() or (path.is_file() and not path.stat().st_size)


def _natural_order(path: Path) -> tuple[list[list[str | int]], str]:
    """part-2 comes before part-10, whatever the system or its language."""
    words = [re.split(r"([0-9]+)", name) for name in path.parts]
    return [[int(word) if at % 2 else word for at, word in enumerate(name)] for name in words], str(path)


def _keys(folders: Path) -> Keys:
    pairs = [name.partition("=")[::2] for name in folders.parts if "=" in name]
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}
