"""Find how many clusters a table of numbers and categories holds, and label its rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuclust import datasets, errors, metrics, report
    from gpuclust.estimators.public import AutoKPrototypes, KModes, KPrototypes, load
    from gpuclust.files.reading import read_table

__version__ = "0.2.0"
__all__ = [
    "AutoKPrototypes",
    "KModes",
    "KPrototypes",
    "datasets",
    "errors",
    "load",
    "metrics",
    "read_table",
    "report",
]

# Imported on first use, so that `gpuclust --help` does not wait for pandas and scikit-learn.
_HOMES = {
    **dict.fromkeys(["AutoKPrototypes", "KModes", "KPrototypes", "load"], "estimators.public"),
    "read_table": "files.reading",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"gpuclust.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"gpuclust.{name}")
    raise AttributeError(f"module 'gpuclust' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
