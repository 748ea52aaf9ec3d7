"""The files that a folder or a pattern stands for."""

import glob
import re
from pathlib import Path
from urllib.parse import unquote

from gpuclust.errors import InputError

_TABLE_NAME = re.compile(r".*\.(parquet|pq|(csv|tsv|tab|psv)(\.gz)?)", re.IGNORECASE | re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"

Keys = dict[str, str | None]


def find_files(path: str) -> dict[str, Keys]:
    """The files in natural order, each with the columns that its folders name, as in ``year=2024/``.

    Anything but a folder or a pattern stands for itself.
    """
    given = Path(path).expanduser()
    if given.is_dir() and path != "-":
        root, found = given, [file for file in given.rglob("*") if _TABLE_NAME.fullmatch(file.name)]
        found = [file for file in found if not any(map(_is_aside, file.relative_to(root).parts))]
        lack = f"{path} holds no .csv, .tsv or .parquet file."
    elif _WILDCARD.search(path) and not given.exists():
        root = next(folder for folder in given.parents if not _WILDCARD.search(str(folder)))
        found = [Path(name) for name in glob.glob(str(given), recursive=True)]  # noqa: PTH207 (skips hidden files)
        found = [file for file in found if _TABLE_NAME.fullmatch(file.name) or not _is_aside(file.name)]
        lack = f"No file matches {path}."
    else:
        return {path: {}}
    files = sorted((file for file in found if not _holds_nothing(file)), key=_natural_order)
    if not files:
        raise InputError(lack)
    return {str(file): _keys(file.parent.relative_to(root)) for file in files}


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
