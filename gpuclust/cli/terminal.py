"""The process and its terminal: one-line messages on standard error, and stopping at Ctrl-C."""

import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from gpuclust.cli.flags import FLAG_OF
from gpuclust.errors import Argument, GpuclustWarning, Message
from gpuclust.files.atomic import discard_unfinished
from gpuclust.report.text import printable

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_GRACE_SECONDS = 0.3
_SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


def say(*parts: str, quiet: bool = False) -> None:
    """One line, in which the library's arguments are written as their flags."""
    if not quiet:
        print(printable(Message(*parts).spelled(_as_flag)), file=sys.stderr)


def _as_flag(argument: Argument) -> str:
    flag, value = FLAG_OF.get(argument.name, f"--{argument.name.replace('_', '-')}"), argument.value
    if isinstance(value, dict):  # ordinal={"size": ["S", "L"]}
        return " ".join(f"{flag} {name!r}={_as_typed(each)}" for name, each in value.items())
    return flag if value is ... else f"{flag} {_as_typed(value)}"


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_as_typed, value))
    return "..." if value is ... else repr(value)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Warning | str, *where: object, **more: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            say("warning: ", message.message if isinstance(message, GpuclustWarning) else str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", GpuclustWarning)
        warnings.showwarning = show
        yield


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Within the block, SIGINT, SIGTERM and SIGHUP exit with 128 plus their number and leave no partial file.

    Python raises KeyboardInterrupt only between bytecodes. Compiled code delays it, and a compiler callback
    can swallow it. So the command gets a moment to unwind, and then a thread ends the process.
    """
    received: list[int] = []

    def interrupt(number: int, frame: object) -> NoReturn:
        received.append(number)
        sys.unraisablehook = lambda swallowed: None
        raise KeyboardInterrupt

    listener, alarm = socket.socketpair()  # the one kind of descriptor that Windows accepts here too
    alarm.setblocking(False)
    old_alarm = signal.set_wakeup_fd(alarm.fileno())
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    old_handlers = {number: signal.signal(number, interrupt) for number in heeded}
    threading.Thread(target=_watch, args=(listener,), daemon=True).start()
    try:
        yield
    finally:
        if received:
            _exit(received[0])
        for number, handler in old_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(old_alarm)
        alarm.close()


def _watch(listener: socket.socket) -> None:
    with listener:
        while numbers := listener.recv(1):
            if numbers[0] in _SIGNALS:
                time.sleep(_GRACE_SECONDS)
                _exit(numbers[0])


def _exit(number: int) -> NoReturn:
    """Without waiting for worker threads, as an ordinary exit would."""
    discard_unfinished()
    if os.isatty(2):
        with suppress(OSError):  # the terminal may be gone
            os.write(2, _SHOW_CURSOR)
    os._exit(128 + number)
