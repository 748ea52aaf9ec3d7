"""The command line. To add a command, write a function whose parameters are its flags, and list it here.

The commands' modules import their libraries lazily, so that `--help` is quick and each pays only for its own.
"""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import gpuclust
from gpuclust.cli import applying, fitting
from gpuclust.cli.flags import spreading_groups
from gpuclust.cli.terminal import say, stopping_at_once, warnings_as_lines
from gpuclust.errors import BackendError, InputError

_UsageError: Any = typer.BadParameter.__base__  # which Typer does not export

# Plain help and tracebacks: rich's take longer to import than `--help` may take in all.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gpuclust {gpuclust.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find how many clusters a table of numbers and categories holds, and label its rows.

    To see it work, run: gpuclust demo
    """


for command in (fitting.cluster, applying.predict, fitting.inspect, fitting.demo, applying.info):
    app.command()(spreading_groups(command))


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
            return int(app(list(arguments) or ["--help"], "gpuclust", standalone_mode=False) or 0)
    except _UsageError as error:
        say(f"error: {error.format_message()}")
        return 2
    except (InputError, BackendError) as error:
        say("error: ", error.message)
        return 2
    except OSError as error:
        say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        return 1
    except MemoryError:
        say("error: there is not enough memory for this table.")
        return 1
