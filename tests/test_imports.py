"""Imports point one way, and each heavy library stays where it belongs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import gpuclust

PACKAGE = Path(gpuclust.__file__).parent
BASICS = {"errors", "hashing", "limits", "progress", "threads", "__version__"}
CONTRACT = {
    f"backends.{name}"
    for name in (
        "arrays",
        "contract",
        "drawing",
        "evidence",
        "fused",
        "partitions",
        "seeds",
        "shape_contract",
        "shapes",
        "tiling",
    )
}
MAY_IMPORT = {
    "backends": set(),
    "core": CONTRACT,
    "table": {"files", "backends.numpy.scaling", "backends.cupy.levels", "backends.cupy.matrices", *CONTRACT},
    "files": set(),
    "datasets": set(),
    "data": {"backends", "core", "table", "files"},
    "model": {"core", "table", "files", "data", "backends.selection", *CONTRACT},
    "report": {"core", "table", "files", "data", "model", "backends.selection", *CONTRACT},
    "estimators": {"backends", "core", "table", "files", "data", "model", "report"},
    "metrics": {"backends", "core", "table", "data", "estimators"},
    **{name: set() for name in (*BASICS, "__init__")},
}
ONLY_IN = {
    "numba": "backends.numpy",
    "llvmlite": "backends.numpy",
    "cupy": "backends.cupy",
    "argparse": "cli",
}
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


def test_no_modules_import_each_other_even_inside_functions():
    files = {name.removesuffix(".__init__"): path for name, path in MODULES.items() if name != "__init__"}

    def home(name):
        return name if name in files or "." not in name else home(name.rpartition(".")[0])

    graph = {}
    for module, path in files.items():
        names = imported_by(ast.parse(path.read_text(encoding="utf-8")))
        graph[module] = {home(name.removeprefix("gpuclust.")) for name in names if within(name, "gpuclust")}
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the cycle
    assert "model.fitted" in graph["estimators.base"]


def test_the_plain_estimators_need_neither_scikit_learn_nor_dask():
    code = (
        "import sys; from gpuclust.estimators.loading import PlainPrototypes;"
        "PlainPrototypes(2).fit([[1.0], [2.0], [9.0]]).predict([[3.0]]);"
        "assert not {'sklearn', 'dask'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=PACKAGE.parent)
