"""The help pages: plain text in groups, which reads the same in a terminal, in a pipe and in the reference."""

import shutil
import sys
import textwrap
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from seqcut.cli import console
from seqcut.messages.wording import flag_name
from seqcut.options.split import FLAGS

_NAME_WIDTH = 32
# The flags that split -h shows. They must fit a screen of 80 columns and 24 lines.
_COMMON_FLAGS = {
    "steps": "Rows that a window reads. Required.",
    "predict": "Rows that it forecasts. Default: 1.",
    "target": "Columns to forecast. Default: all numbers.",
    "id": "Columns that name the series of each row.",
    "time": "The time column. Default: the dates.",
    "label_column": "Classify windows by this column.",
    "split": "Train, val and test. Default: 0.7,0.1,0.2.",
    "mode": "random (default), sliding, sequential or rows.",
    "batch_size": "Windows in a batch. Default: 32.",
    "scaler": "minmax (default), standard, robust, maxabs or none.",
    "gaps": "break (default), fill, ignore or error.",
    "missing": "drop (default), ffill, mean, keep or error.",
    "out": "Where to write. Default: the input's stem + .seqcut.",
}


def _spelling(param: Any) -> str:
    """Return how the help page writes an argument or an option, such as ``--out, -o FILE``."""
    if param.param_type_name == "argument":
        return param.metavar
    names = ", ".join(sorted(param.opts, key=lambda name: not name.startswith("--")))
    spelling = " / ".join([names, *param.secondary_opts])
    if param.is_flag:
        return spelling
    return f"{spelling} {param.metavar}"


def _entry(name: str, text: str, width: int) -> list[str]:
    """Return the lines of one entry: its name, and its wrapped text beside it, or below it if the name is long."""
    lines = [" " * _NAME_WIDTH + line for line in textwrap.wrap(text, width - _NAME_WIDTH, break_on_hyphens=False)]
    shown = "  " + console.styled(name, sys.stdout, "cyan")
    if len(name) + 4 > _NAME_WIDTH:
        return [shown, *lines]
    return [shown + lines[0][len(name) + 2 :], *lines[1:]]


def show_common_flags(ctx: typer.Context, wanted: bool) -> None:
    """Print the short help of ``split`` and exit, if it is ``wanted``."""
    if not wanted:
        return
    example = str(ctx.command.epilog).splitlines()[0]
    lines = [str(ctx.command.help), "", f"Usage: {ctx.command_path} INPUT... [OPTIONS]", f"  {example}", ""]
    for name, text in _COMMON_FLAGS.items():
        flag = f"{flag_name(name)} {FLAGS[name].metavar}".ljust(22)
        lines.append(f"  {console.styled(flag, sys.stdout, 'cyan')}{text}")
    console.result("\n".join([*lines, "", f"{ctx.command_path} --help lists every option."]))
    raise typer.Exit


def _page(command: Any, ctx: Any) -> str:
    """Return the whole help of a command, or of the program."""
    width = max(60, min(shutil.get_terminal_size().columns, 120))
    sections = {"Commands": [(name, each.help) for name, each in getattr(command, "commands", {}).items()]}
    for param in command.get_params(ctx):
        if param.param_type_name == "argument":
            title = "Arguments"
        else:
            title = param.rich_help_panel or "Options"
        sections.setdefault(title, []).append((_spelling(param), param.help))
    positional = [name for name, _ in sections.get("Arguments", [("COMMAND", "")])]
    lines = [*textwrap.wrap(command.help, width), "", f"Usage: {ctx.command_path} {' '.join(positional)} [OPTIONS]"]
    lines += ["", console.styled("Examples:", sys.stdout), *(f"  {line}" for line in command.epilog.splitlines())]
    for title, entries in sections.items():
        if entries:
            lines += ["", console.styled(f"{title}:", sys.stdout)]
        lines += [line for name, text in entries for line in _entry(name, text, width)]
    return "\n".join(lines)


class Command(TyperCommand):
    """A command whose help is the plain page of this module, in place of typer's."""

    def get_help(self, ctx: Any) -> str:
        return _page(self, ctx)


class Group(TyperGroup):
    """The program's group of commands, whose help is the plain page of this module, in place of typer's."""

    def get_help(self, ctx: Any) -> str:
        return _page(self, ctx)
