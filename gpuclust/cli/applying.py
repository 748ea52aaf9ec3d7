"""The commands that start from a saved model, and info."""

__lazy_modules__ = [
    "gpuclust.backends.selection",
    "gpuclust.cli.inputs",
    "gpuclust.cli.outputs",
    "gpuclust.estimators.loading",
    "importlib.metadata",
]

import platform
from importlib.metadata import version
from json import dumps

import gpuclust
from gpuclust.backends.selection import explain_backend
from gpuclust.cli import flags
from gpuclust.cli.inputs import opened
from gpuclust.cli.outputs import check_fits, check_paths, sizes, takes_stdout, write_labelled
from gpuclust.estimators.loading import load_plain


def predict(
    model: flags.ModelFile,
    file: flags.File,
    reading: flags.Reading,
    output: flags.Output = None,
    scores: flags.Scores = False,
    backend: flags.Backend = "auto",
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Label new rows with a saved model.

    Without -o or --json, the labelled rows go to standard output.
    """
    outputs = flags.Outputs(output or (None if json else "-"), scores, json=json, quiet=quiet)
    check_paths(outputs, model, file)
    fitted = load_plain(model)
    fitted.backend, fitted.progress = backend, not quiet
    with opened(file, reading, quiet) as table:
        check_fits(table, outputs)
        labels = fitted.predict(table.X)
        write_labelled(table, fitted, labels, outputs)
    counts = sizes(labels, fitted.n_clusters_)
    if json:
        print(dumps({"n_clusters": len(counts), "rows": len(labels), "sizes": counts}))
    elif not (quiet or takes_stdout(outputs)):
        for cluster, size in enumerate(counts):
            print(f"cluster {cluster}: {size:,} rows ({size / max(len(labels), 1):.1%})")


def info() -> None:
    """Show versions, and which backend would run and why."""
    print(f"gpuclust {gpuclust.__version__} on Python {platform.python_version()}, {platform.platform()}")
    print(
        ", ".join(
            f"{name} {version(name)}" for name in ("numpy", "numba", "pandas", "pyarrow", "scikit-learn")
        )
    )
    print(*explain_backend(), sep="\n")
