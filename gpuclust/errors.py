"""What gpuclust raises and warns of.

A message that names an argument keeps it as an `Argument`, so that the command line can show its flag.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Self

THE_MODEL = "the model"  # a part of a message for which an estimator puts its own name


class Argument(NamedTuple):
    """A keyword argument in a message: ``k_max``, or with a value ``k_max=3``."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class Message(str):
    """A line of text, joined from `parts`, that remembers which of them are arguments."""

    parts: tuple[str | Argument, ...]

    def __new__(cls, *parts: str | Argument) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in getattr(part, "parts", [part]))
        return message

    def spelled(self, spell: Callable[[Argument], str]) -> str:
        """The text, with each argument as `spell` writes it."""
        return "".join(spell(part) if isinstance(part, Argument) else part for part in self.parts)


class _Problem(Exception):
    def __init__(
        self, *parts: str | Argument, column: Hashable | None = None, path: str | None = None
    ) -> None:
        self.message, self.column, self.path = Message(*parts), column, path
        super().__init__(self.message)

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.message.parts if isinstance(part, Argument))


class InputError(_Problem, ValueError):
    """The table, a file or an argument cannot be used.

    Attributes
    ----------
    message : str
        One line that names the cause.
    arguments : tuple of str
        The keyword arguments that the message names.
    column, path
        The column or the file at fault, or None.

    Examples
    --------
    >>> from gpuclust import KPrototypes
    >>> try:
    ...     KPrototypes(0).fit([[1.0], [2.0]])
    ... except InputError as error:
    ...     print(error.arguments)
    ('n_clusters',)
    """


class BackendError(_Problem, RuntimeError):
    """The backend that was asked for cannot run here. The message says why and what to install.

    It has the attributes of `InputError`.
    """


class GpuclustWarning(_Problem, UserWarning):
    """The work was done, but something about the data or the result needs a look.

    It has the attributes of `InputError`.
    """
