"""Progress of long work. Anything may report; only `showing` draws, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 0.5  # quick work finishes without a flicker


class _Display:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.bar: Progress | None = None
        self.said: set[str] = set()
        self.last: tuple[str, int, int | None] = ("Clustering", 0, None)

    def report(self, stage: str, done: int, total: int | None) -> None:
        self.last = (stage, done, total)
        if self.bar is None:
            if time.monotonic() - self.began < QUIET_SECONDS or not sys.stderr.isatty():
                return
            from rich.console import Console
            from rich.progress import Progress

            self.bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task(stage, total=total)
            self.bar.start()
        task = self.bar.tasks[0]
        task.total = total
        self.bar.update(task.id, description=stage, completed=done)


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(wanted: bool = True) -> Iterator[None]:
    """Draw what is reported inside this block, if `wanted`."""
    if not wanted or _display.get() is not None:
        yield
        return
    display = _Display()
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        if display.bar is not None:
            display.bar.stop()


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    """Move the bar. Without a total it only shows that work goes on."""
    if (display := _display.get()) is not None:
        display.report(stage, done, total)


def say_once(line: str) -> None:
    """Explain a pause."""
    if (display := _display.get()) is not None and line not in display.said:
        display.said.add(line)
        print(line, file=sys.stderr, flush=True)


def pulse() -> None:
    """Work goes on in the stage last reported."""
    if (display := _display.get()) is not None:
        display.report(*display.last)
