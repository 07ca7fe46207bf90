"""The ``seqcut`` program: its commands, and the message and exit status of each kind of failure."""

import difflib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer

from seqcut.cli import console, flags
from seqcut.cli.help import Command, Group
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.locations import without_secrets
from seqcut.messages.wording import flag_name
from seqcut.options.conflicts import table_option
from seqcut.options.split import FLAGS
from seqcut.options.values import OTHER_NAMES
from seqcut.version import __version__

_COMMANDS = (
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


def _print_version(wanted: bool) -> None:
    if wanted:
        console.result(f"seqcut {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Cut a time series into training windows that do not leak, cross gaps or go missing."""


@cache
def _program() -> Any:
    """Return the parser for all commands. A command imports its heavy dependencies only when it runs."""
    modules = {name: import_module(f"seqcut.cli.{name}") for name in _COMMANDS}
    app = typer.Typer(
        cls=Group,
        epilog="\n".join(modules[name].EXAMPLES[0] for name in ("inspect", "split")),
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
        pretty_exceptions_enable=False,
        suggest_commands=False,
    )
    app.callback()(_root)
    for name, module in modules.items():
        app.command(name, cls=Command, epilog="\n".join(module.EXAMPLES))(flags.for_typer(module.command))
    return typer.main.get_command(app)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status.

    The status is 0 for success, 1 for bad data or a failed check, 2 for bad usage, and 130 after Ctrl-C.
    """
    try:
        return _program()(list(arguments) or ["--help"], prog_name="seqcut", standalone_mode=False) or 0
    except SeqcutError as error:
        return _fail(error.message, error.hint, 2 if isinstance(error, UsageError) else 1)
    except typer.TyperException as error:
        refusal = _as_usage_error(error)
        return _fail(refusal.message, refusal.hint, 2)
    except MemoryError:
        return _fail("there is not enough memory", "lower --jobs, --batch-size or --shard-size", 1)
    except OSError as error:
        return _fail(error, "check the paths, and your access to them", 1)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except SystemExit as exit:
        # typer exits with 1 when --help meets a closed pipe.
        if isinstance(exit.__context__, BrokenPipeError):
            return 0
        raise


def _as_usage_error(error: Any) -> UsageError:
    """Convert one of typer's errors to a ``UsageError``. For an unknown flag, suggest the one most likely meant."""
    context = getattr(error, "ctx", None)
    unknown = getattr(error, "option_name", None)
    see_help = f"see {context.command_path if context else 'seqcut'} --help"
    if error.format_message().startswith("No such command"):
        return UsageError(error.format_message(), f"the commands are {', '.join(_COMMANDS)}")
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
    # Garbage collection over the imported modules, as they load and again at exit, takes a tenth of a small job's time.
    gc.set_threshold(100_000)
    if makes_dataset:
        # No matrix is multiplied, and the threads of OpenBLAS would spin for a while on cores that have work to do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    """Run the program and exit with its status."""
    # CI systems cancel a job with SIGTERM, which would otherwise skip the cleaning up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _tune_process(makes_dataset=sys.argv[1:2] in (["split"], ["recut"], ["apply"]))
    try:
        status = run(sys.argv[1:])
    except SystemExit as exit:
        if exit.code != 128 + signal.SIGTERM:
            raise
        status = 128 + signal.SIGTERM
    if status >= 128:
        # Everything is cleaned up. A normal exit would wait for any computation that still runs on a thread.
        os._exit(status)
    gc.freeze()
    sys.exit(status)
