from dataclasses import dataclass
from typing import Annotated

import pytest

from gpuclust.cli import COMMANDS
from gpuclust.cli.parsing import flag, parse, switch
from gpuclust.errors import InputError


@dataclass
class Group:
    row_count: Annotated[int, flag("N", "At most 100%.", min=1)] = 3
    code: Annotated[list[str] | None, flag("CODE", "Any.")] = None


def show(
    file: Annotated[str, flag("FILE", "Any.")],
    group: Group,
    quiet: Annotated[bool, switch("Less.", "-q")] = False,
):
    return file, group, quiet


def parsed(words):
    return parse(words.split(), [show], "", "")()


def test_flags_reach_their_parameters_and_groups():
    assert parsed("show -") == ("-", Group(), False)
    assert parsed("show --code -999 show -q --row-count=5 --code -1,-9") == (
        "show",
        Group(5, ["-999", "-1,-9"]),
        True,
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show", "FILE"),
        ("show a b", "unrecognized"),
        ("show a --row 2", "--row"),
        ("show a --row-count 0", "less than 1"),
        ("show a --row-count x", "whole number"),
    ],
)
def test_a_wrong_use_names_its_cause(words, cause):
    with pytest.raises(InputError, match=cause):
        parsed(words)


@pytest.mark.parametrize("words", ["", "--version", *(f"{command.__name__} --help" for command in COMMANDS)])
def test_help_is_printed(gpuclust, words):
    ran = gpuclust(words)
    assert (ran.status, ran.err) == (0, "")
    assert "gpuclust" in ran.out
