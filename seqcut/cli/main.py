"""The ``seqcut`` program: its commands, and the message and exit status of each kind of failure."""

import atexit
import ctypes
import difflib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import click

from seqcut.cli import console, flags
from seqcut.cli.help import Command
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import flag_name, quote
from seqcut.options.conflicts import table_option
from seqcut.options.split import FLAGS
from seqcut.options.values import OTHER_NAMES
from seqcut.version import __version__

COMMANDS = (
    "split",
    "recut",
    "inspect",
    "verify",
    "check",
    "cat",
    "apply",
    "export",
    "inverse",
    "score",
    "calibrate",
    "report",
)


_EXAMPLES = "seqcut inspect farm.csv", "seqcut split farm.csv --steps 24 --predict 24"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them
_COMPLETION_VARIABLE = "_SEQCUT_COMPLETE"


def _print_version(_: click.Context) -> None:
    console.result(f"seqcut {__version__}")


def _print_completion(context: click.Context) -> None:
    """Print the script with which the user's shell completes commands and flags."""
    from click.shell_completion import get_completion_class

    shell = os.path.basename(os.environ.get("SHELL", ""))
    if not (completion := get_completion_class(shell)):
        raise UsageError(f"there is no completion for the shell {quote(shell)}", "set SHELL to bash, zsh or fish")
    console.result(completion(context.command, {}, "seqcut", _COMPLETION_VARIABLE).source())


_Version = Annotated[bool, flags.option(help="Print the version.")._replace(action=_print_version)]
_Completion = Annotated[
    bool,
    flags.option(help="Print a script that makes bash, zsh or fish complete the flags.")._replace(
        action=_print_completion
    ),
]


def _root(version: _Version = False, show_completion: _Completion = False) -> None:
    """Cut time series into training windows that do not leak or cross gaps, and score the forecasts."""


@cache
def command(name: str) -> Command:
    """Return one command. It imports its heavy dependencies only when it runs."""
    module = import_module(f"seqcut.cli.{name}")
    return Command(name, module.command, module.EXAMPLES)


class _Program(Command, click.Group):
    """The group of all commands. Only the one that is asked for is built."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command(cmd_name) if cmd_name in COMMANDS else None


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status.

    The status is 0 for success, 1 for bad data or a failed check, 2 for bad usage, and 130 after Ctrl-C.
    """
    try:
        program = _Program("seqcut", _root, _EXAMPLES)
        return program.main(list(arguments) or ["--help"], "seqcut", _COMPLETION_VARIABLE, standalone_mode=False) or 0
    except SeqcutError as error:
        return _fail(error.message, error.hint, 2 if isinstance(error, UsageError) else 1)
    except click.ClickException as error:
        refusal = _as_usage_error(error)
        return _fail(refusal.message, refusal.hint, 2)
    except MemoryError:
        return _fail("there is not enough memory", "lower --jobs, --batch-size or --shard-size", 1)
    except OSError as error:
        return _fail(error, "check the paths, and your access to them", 1)
    except (KeyboardInterrupt, click.Abort):
        return 130


def _as_usage_error(error: Any) -> UsageError:
    """Convert one of click's errors to a ``UsageError``. For an unknown flag, suggest the one most likely meant."""
    context = getattr(error, "ctx", None)
    unknown = getattr(error, "option_name", None)
    see_help = f"see {context.command_path if context else 'seqcut'} --help"
    if error.format_message().startswith("No such command"):
        return UsageError(error.format_message(), f"the commands are {', '.join(COMMANDS)}")
    if not (unknown and context):
        return UsageError(error.format_message(), see_help)
    name = unknown.lstrip("-").replace("-", "_")
    offered = {param.name for param in context.command.params}
    if name in FLAGS and context.info_name == "recut":
        return table_option(name)
    our_name = OTHER_NAMES.get(name)
    if our_name in offered:
        return UsageError(f"there is no option {unknown}", f"seqcut calls that {flag_name(our_name or '')}", see_help)
    near = difflib.get_close_matches(name, offered, n=1, cutoff=0.75)
    return UsageError(f"there is no option {unknown}", *(f"did you mean {flag_name(each)}?" for each in near), see_help)


def _fail(message: object, hint: str, status: int) -> int:
    """Print an error and its hint, and return ``status``."""
    console.labelled("error", without_secrets(str(message)))
    console.labelled("hint", hint)
    return status


def _tune_process(makes_dataset: bool) -> None:
    """Apply process-wide settings that save time and change no result. Call this before NumPy is imported.

    The library never changes these settings, because they belong to the program that imports it.
    """
    # Garbage collection over the imported modules, as they load, takes a tenth of a small job's time.
    gc.set_threshold(100_000)
    if makes_dataset:
        # No matrix is multiplied, and the threads of OpenBLAS would spin for a while on cores that have work to do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each block's arrays back to the system, which then has to clear new pages for the next.
        mallopt(_M_MMAP_THRESHOLD, 1 << 25)
        mallopt(_M_TRIM_THRESHOLD, 1 << 27)


def _exit_at_once(statuses: list[int]) -> None:
    """End a program that has its exit status, without the tenth of a small job that freeing all modules would take."""
    for status in statuses:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        os._exit(status)


def main() -> None:
    """Run the program and exit with its status."""
    # CI systems cancel a job with SIGTERM, which would otherwise skip the cleaning up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _tune_process(makes_dataset=sys.argv[1:2] in (["split"], ["recut"], ["apply"]))
    statuses: list[int] = []
    atexit.register(_exit_at_once, statuses)  # It is registered first, so that it runs after all that later code adds.
    try:
        status = run(sys.argv[1:])
    except SystemExit as exit:
        if exit.code != 128 + signal.SIGTERM:
            raise
        status = 128 + signal.SIGTERM
    if status >= 128:
        # Everything is cleaned up. A normal exit would wait for any computation that still runs on a thread.
        os._exit(status)
    statuses.append(status)
    sys.exit(status)
