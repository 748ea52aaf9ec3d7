"""From the words on the command line to a call of a command.

A command is a function. Each parameter is a flag, annotated with `flag` or `switch`, or a dataclass of flags.
One without a default is given by position.
"""

import argparse
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from functools import partial
from types import UnionType
from typing import Any, NamedTuple, NoReturn, get_args, get_origin

from gpuclust.errors import InputError

type Command = Callable[..., None]


class Flag(NamedTuple):
    metavar: str | None
    help: str
    names: tuple[str, ...]
    min: int | None = None


def flag(metavar: str, help: str, *names: str, min: int | None = None) -> Flag:
    """One that takes a value. Without `names`, it is named after its parameter."""
    return Flag(metavar, help, names, min)


def switch(help: str, *names: str) -> Flag:
    """One that is there or not."""
    return Flag(None, help, names)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def parse(words: Sequence[str], commands: Sequence[Command], about: str, version: str) -> Callable[[], None]:
    """The call that the words ask for. Raises SystemExit once it has printed help or the version."""
    parser = _Parser("gpuclust", description=about, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version, help="Print the version.")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for command in commands:
        text = inspect.getdoc(command) or ""
        own = choices.add_parser(
            command.__name__, help=text.partition("\n")[0], description=text, allow_abbrev=False
        )
        if command.__name__ in words:
            _add_flags(own, command)
    given = vars(parser.parse_args(words or ["--help"]))
    chosen = next(command for command in commands if command.__name__ == given["command"])
    return partial(_call, chosen, given)


def _parameters(function: Callable[..., Any]) -> Iterator[tuple[str, Any, Any]]:
    for name, parameter in inspect.signature(function).parameters.items():
        yield name, parameter.annotation, parameter.default


def _add_flags(parser: Any, function: Callable[..., Any]) -> None:
    for name, annotation, default in _parameters(function):
        if isinstance(annotation, type) and is_dataclass(annotation):
            _add_flags(parser.add_argument_group(annotation.__name__.lower()), annotation)
            continue
        kind, about = get_args(annotation)
        kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        is_list = get_origin(kind) is list
        settings: dict[str, Any] = {"help": about.help.replace("%", "%%")}
        if kind is not bool:
            settings |= {
                "metavar": about.metavar,
                "type": str if is_list else partial(_convert, kind, about.min),
            }
        if default is inspect.Parameter.empty:
            parser.add_argument(name, nargs="+" if is_list else None, **settings)
        else:
            action = "store_true" if kind is bool else "append" if is_list else "store"
            names = about.names or [f"--{name.replace('_', '-')}"]
            parser.add_argument(*names, dest=name, default=default, action=action, **settings)


def _convert(kind: type, least: int | None, word: str) -> Any:
    try:
        value = kind(word)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{word!r} is not a {'whole ' * (kind is int)}number") from None
    if least is not None and value < least:
        raise argparse.ArgumentTypeError(f"{word} is less than {least}")
    return value


def _call(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    return function(
        **{
            name: _call(annotation, given)
            if isinstance(annotation, type) and is_dataclass(annotation)
            else given[name]
            for name, annotation, _ in _parameters(function)
        }
    )
