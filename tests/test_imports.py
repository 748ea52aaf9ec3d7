"""Imports point one way, and each heavy library stays where it belongs."""

import ast
from pathlib import Path

import pytest

import gpuclust

PACKAGE = Path(gpuclust.__file__).parent
BASICS = {"errors", "hashing", "limits", "progress", "threads", "__version__"}
CONTRACT = {"backends.arrays", "backends.contract", "backends.partitions"}
MAY_IMPORT = {
    "backends": set(),
    "core": CONTRACT,
    "table": {"files", *CONTRACT},
    "files": set(),
    "datasets": set(),
    "report": {"core", "table", "files", *CONTRACT},
    "estimators": {"backends", "core", "table", "files", "report"},
    "metrics": {"backends", "core", "table", "estimators"},
    **{name: set() for name in (*BASICS, "__init__")},
}
ONLY_IN = {"numba": "backends.numpy", "llvmlite": "backends.numpy", "cupy": "backends.cupy", "typer": "cli"}
MODULES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}


def imported_by(node):
    """Dotted names imported at run time, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


@pytest.mark.parametrize("module", sorted(MODULES))
def test_a_module_imports_only_what_lies_below_it(module):
    layer = module.partition(".")[0]
    for name in imported_by(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        library, _, inside = name.partition(".")
        if library == "gpuclust" and layer not in ("cli", "__main__"):
            assert any(within(inside, allowed) for allowed in {layer, *BASICS, *MAY_IMPORT[layer]}), name
        if library in ONLY_IN:
            assert within(module, ONLY_IN[library]), name
        if layer == "core":
            assert library not in {"pandas", "pyarrow", "sklearn", "scipy", "dask", "pathlib"}, name
