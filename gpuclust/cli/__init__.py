"""The command line. Nothing heavy is imported until a command needs it, so that `--help` is quick."""

import gc
import sys
from collections.abc import Sequence
from typing import Any

import typer

from gpuclust.cli import messages
from gpuclust.cli.commands import app
from gpuclust.cli.interrupts import stopping_at_once
from gpuclust.errors import BackendError, InputError

_UsageError: Any = typer.BadParameter.__base__  # which Typer does not export


def main() -> None:
    # On a small file, a quarter of the time would go to collecting garbage among imports and at exit.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # the terminal may not have the table's letters
    with stopping_at_once():
        status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command. The exit status is 2 for bad input and 1 if the machine let the work down."""
    try:
        with messages.warnings_as_lines():
            return int(app(list(arguments) or ["--help"], "gpuclust", standalone_mode=False) or 0)
    except _UsageError as error:
        messages.say(f"error: {error.format_message()}")
        return 2
    except (InputError, BackendError) as error:
        messages.say(f"error: {messages.with_flags(str(error))}")
        return 2
    except OSError as error:
        messages.say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        return 1
    except MemoryError:
        messages.say("error: there is not enough memory for this table.")
        return 1
