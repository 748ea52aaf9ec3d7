"""The command line. To add a command, write a function whose parameters are its flags, and list it here.

The commands' modules import their libraries lazily, so that `--help` is quick and each pays only for its own.
"""

import gc
import os
import sys
from collections.abc import Sequence

import gpuclust
from gpuclust.cli import applying, fitting
from gpuclust.cli.parsing import parse
from gpuclust.cli.terminal import say, stopping_at_once, warnings_as_lines
from gpuclust.errors import BackendError, InputError

COMMANDS = (
    fitting.cluster,
    applying.predict,
    applying.sql,
    applying.rename,
    applying.compare,
    fitting.inspect,
    fitting.demo,
    applying.info,
)
_ABOUT = (
    "Find how many clusters a table of numbers and categories holds, and label its rows. "
    "To see it work, run: gpuclust demo"
)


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
        with warnings_as_lines():
            parse(arguments, COMMANDS, _ABOUT, f"gpuclust {gpuclust.__version__}")()
        sys.stdout.flush()
    except SystemExit as done:  # after --help
        return int(done.code or 0)
    except (InputError, BackendError) as error:
        say("error: ", error.message)
        return 2
    except BrokenPipeError:  # the reader has left, as `head` does. Nor may the last flush complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        return 1
    except MemoryError:
        say("error: there is not enough memory for this table.")
        return 1
    return 0
