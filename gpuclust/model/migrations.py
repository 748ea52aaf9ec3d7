"""The formats of a model file. The document of an older one is brought up to date before it is read."""

from collections.abc import Callable
from typing import Any

type Document = dict[str, Any]


def _from_1(document: Document) -> Document:
    """Format 2 only adds to format 1."""
    return document | {"blank_rows": 0, "order": None, "names": [], "outcomes": [], "baseline": None}


_STEPS: list[Callable[[Document], Document]] = [_from_1]
VERSION = len(_STEPS) + 1


def migrate(document: Document) -> Document:
    for step in _STEPS[document["version"] - 1 :]:
        document = step(document)
    return document
