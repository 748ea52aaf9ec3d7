"""Every public class, method and function describes all its arguments, and has an example that runs."""

import doctest
import inspect
import re
import sys

import matplotlib
import pytest

import gpuclust
from gpuclust import datasets, errors, metrics, report

ESTIMATORS = [gpuclust.AutoKPrototypes, gpuclust.KPrototypes, gpuclust.KModes]
METHODS = {
    name: method
    for kind in ESTIMATORS
    for name, method in inspect.getmembers(kind, inspect.isroutine)
    if not name.startswith("_") and method.__module__.startswith("gpuclust.")
}
PUBLIC = [
    *ESTIMATORS,
    *METHODS.values(),
    gpuclust.load,
    *(getattr(metrics, name) for name in metrics.__all__),
    *filter(
        inspect.isfunction, (getattr(home, name) for home in (report, datasets) for name in home.__all__)
    ),
]


def described(public, section):
    """The names that head the entries of a numpydoc section."""
    found = re.search(rf"^{section}\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(public), re.MULTILINE | re.DOTALL)
    heads = re.findall(r"^\S[^:\n]*", found[1], re.MULTILINE) if found else []
    return {name.strip("* ") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_every_argument_is_described(public):
    assert described(public, "Parameters") == set(inspect.signature(public).parameters) - {"self"}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_attribute_is_described(kind):
    assert described(kind, "Attributes") == {"labels_", *filter(re.compile(r"[a-z].*_").fullmatch, dir(kind))}


@pytest.mark.parametrize(
    "public",
    [*PUBLIC, errors.InputError, report.Profile, report.Comparison],
    ids=lambda public: public.__name__,
)
def test_the_example_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {public.__name__: getattr(sys.modules[public.__module__], public.__name__, None)}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(public), names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
