"""Errors, warnings and notes: one line each on standard error, in the words of the command line."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from gpuclust.errors import GpuclustWarning
from gpuclust.report.text import printable

_RENAMED = {
    "column_weights": "--column-weight",
    "n_clusters": "--k",
    "random_state": "--seed",
    "sample_weight": "--row-weight",
}
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WORDS = "numeric|categorical|ordinal|ignore|scale|missing|decimal|backend|criterion|dissimilarity|gamma"
# Quoted text is the user's. An argument is in backticks, or has an underscore, or is used as only one is.
_ARGUMENT = re.compile(
    rf"""{_QUOTED}
    | `(?P<marked>sep|encoding|sheet|header_row)`
    | (?<![\w/.-])(?P<underscored>k_min|k_max|date_format|max_iter|n_init|{"|".join(_RENAMED)})(?!\.?\w)=?
    | \b(?P<assigned>{_WORDS})=
    | ^(?P<subject>{_WORDS})(?=\ (?:must|names|takes|'))
    """,
    re.VERBOSE,
)
_ORDER_EXAMPLE = re.compile(rf"ordinal=\{{({_QUOTED}): \[(.*)\]\}}")
_ASIDE = re.compile(r"( \(--[a-z-]+\)|: 0 sample\(s\) while .*)$")  # the flag again; scikit-learn's wording


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def note(line: str, quiet: bool = False) -> None:
    if not quiet:
        say(with_flags(line))


def with_flags(message: str) -> str:
    """The library's message, with each Python argument replaced by its flag."""

    def flag(match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return match[0]
        name = match[match.lastgroup]
        return _RENAMED.get(name, f"--{name.replace('_', '-')}") + (" " if match[0].endswith("=") else "")

    def order(match: re.Match[str]) -> str:
        return f"--ordinal {match[1]}={match[2].replace(', ', ',')}"

    message = _ASIDE.sub("", message)
    return _ARGUMENT.sub(flag, _ORDER_EXAMPLE.sub(order, message))


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Warning | str, *where: object, **more: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"warning: {with_flags(str(message))}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", GpuclustWarning)
        warnings.showwarning = show
        yield
