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
    signature : a pattern of its first bytes. A pipe has no extension, and exports often a wrong one.
    extensions : what to look for in a folder.
    reader : takes a `ByteSource` and `ReadOptions`, and yields at least one `Batch`.
    writer : takes a binary file and an `Output`. It is chosen by the `written` extensions.
    """

    name: str
    signature: bytes
    extensions: tuple[str, ...]
    reader: str
    writer: str = ""
    written: tuple[str, ...] = ()


TABBED = (".tsv", ".tab")
PACKED = (".gz", ".bz2", ".zst", ".zip")
_TEXT, _PARQUET = (".csv", ".psv", ".txt", *TABBED), (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = Format("text", b"", _TEXT, "delimited:read_text", "delimited:write_text", _TEXT)
FORMATS = (
    Format("parquet", rb"PAR1\x15", _PARQUET, "typed:read_parquet", "typed:write_parquet", _PARQUET),
    Format(
        "excel",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        _EXCEL,
        "workbooks:read_sheet",
        "xlsx:write_xlsx",
        (".xlsx",),
    ),
    Format("feather", rb"ARROW1\0\0", (".feather", ".arrow"), "typed:read_feather"),
    Format("json", rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', (".jsonl", ".ndjson"), "typed:read_json_lines"),
    Format("spss", rb"\$FL[23]@", (".sav", ".zsav"), "typed:read_labelled"),
    Format("stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", (".dta",), "typed:read_labelled"),
    TEXT,
)

_WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def extension_of(path: str) -> str:
    """In lower case, and without that of its compression."""
    name = Path(path.lower())
    return name.with_suffix("").suffix if name.suffix in PACKED else name.suffix


def find_files(path: str) -> dict[str, Keys]:
    """The files in natural order, each with the columns that its folders name, as in ``year=2024/``.

    Anything but a folder or a pattern stands for itself.
    """
    given = Path(path).expanduser()
    if given.is_dir() and path != "-":
        root, found = given, list(filter(is_table, given.rglob("*")))
        found = [file for file in found if not any(map(is_aside, file.relative_to(root).parts))]
        lack = f"{path} holds no .csv, .parquet, .xlsx or other table file."
    elif _WILDCARD.search(path) and not given.exists():
        root = next(folder for folder in given.parents if not _WILDCARD.search(str(folder)))
        found = [Path(name) for name in glob.glob(str(given), recursive=True)]  # noqa: PTH207 (skips hidden files)
        found = [file for file in found if is_table(file) or not is_aside(file.name)]
        lack = f"No file matches {path}."
    else:
        return {path: {}}
    files = sorted((file for file in found if not _holds_nothing(file)), key=_natural_order)
    if not files:
        raise InputError(lack, path=path)
    return {str(file): _keys(file.parent.relative_to(root)) for file in files}


def is_table(path: Path) -> bool:
    return path.suffix == ".zip" or any(extension_of(path.name) in kind.extensions for kind in FORMATS)


def is_aside(name: str) -> bool:
    """Hidden, or a writer's own, such as Spark's _SUCCESS, Excel's ~$lock.xlsx and a README.txt."""
    return (name.startswith((".", "_", "~$")) and "=" not in name) or name.lower() in (
        "readme.txt",
        "license.txt",
    )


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
