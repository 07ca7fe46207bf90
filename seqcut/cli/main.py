"""The ``seqcut`` program: its commands, and how each way of failing ends."""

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

from seqcut.cli import console, flags, tuning
from seqcut.cli.help import Command, Group
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import spelled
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


def _version(wanted: bool) -> None:
    if wanted:
        console.result(f"seqcut {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Cut a time series into training windows that do not leak, cross gaps or go missing."""


@cache
def _program() -> Any:
    """Return the parser of every command line. The commands import what is heavy only when they run."""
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
        app.command(name, cls=Command, epilog="\n".join(module.EXAMPLES))(flags.declared(module.command))
    return typer.main.get_command(app)


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return 0 for success, 1 for bad data or a failed check, 2 for bad usage, or 130 after
    Ctrl-C.
    """
    try:
        return _program()(list(arguments) or ["--help"], prog_name="seqcut", standalone_mode=False) or 0
    except SeqcutError as error:
        return _fail(error.message, error.hint, 2 if isinstance(error, UsageError) else 1)
    except typer.TyperException as error:
        refusal = _explained(error)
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


def _explained(error: Any) -> UsageError:
    """Return one of typer's errors as a refusal. Where a flag is unknown, it names the one that was likely meant."""
    context, unknown = getattr(error, "ctx", None), getattr(error, "option_name", None)
    see_help = f"see {context.command_path if context else 'seqcut'} --help"
    if error.format_message().startswith("No such command"):
        return UsageError(error.format_message(), f"the commands are {', '.join(_COMMANDS)}")
    if not (unknown and context):
        return UsageError(error.format_message(), see_help)
    name, offered = unknown.lstrip("-").replace("-", "_"), {param.name for param in context.command.params}
    if name in FLAGS and context.info_name == "recut":
        return table_option(name)
    if (ours := OTHER_NAMES.get(name)) in offered:
        return UsageError(f"there is no option {unknown}", f"seqcut calls that {spelled(ours or '')}", see_help)
    near = difflib.get_close_matches(name, offered, n=1, cutoff=0.75)
    return UsageError(f"there is no option {unknown}", *(f"did you mean {spelled(each)}?" for each in near), see_help)


def _fail(message: object, hint: str, status: int) -> int:
    console.labelled("error", message)
    console.labelled("hint", hint)
    return status


def main() -> None:
    """Run the program and exit with its status."""
    # CI systems cancel a job with SIGTERM, which would otherwise skip the cleaning up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    tuning.prepare(writes=sys.argv[1:2] in (["split"], ["recut"], ["apply"]))
    try:
        status = run(sys.argv[1:])
    except SystemExit as exit:
        if exit.code != 128 + signal.SIGTERM:
            raise
        status = 128 + signal.SIGTERM
    if status >= 128:
        # All has been cleaned up, and a computation that was left behind on a thread must not be waited for.
        os._exit(status)
    gc.freeze()
    sys.exit(status)
