"""The help pages: plain text in groups, which reads the same in a terminal, in a pipe and in the reference."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import click

from seqcut.cli import console, flags
from seqcut.messages.wording import flag_name
from seqcut.options.split import FLAGS

_NAME_WIDTH = 32
# The flags that split -h shows. They must fit a screen of 80 columns and 24 lines.
_COMMON_FLAGS = {
    "steps": "How many rows a window reads. Required.",
    "predict": "How many rows it forecasts. Default: 1.",
    "target": "The columns to forecast. Default: all numbers.",
    "id": "The columns that name each row's series.",
    "time": "The time column. Default: the column of dates.",
    "known": "Columns known in advance, such as a price.",
    "label_column": "Classify the windows by this column.",
    "split": "Sizes of train, val and test. Default: 0.7,0.1,0.2.",
    "scaler": "minmax (default), standard, robust, maxabs or none.",
    "scale_by": "all (default), series or window.",
    "gaps": "Absent rows: break (default), fill, ignore or error.",
    "missing": "Empty cells: drop (default), ffill, mean, keep, error.",
    "out": "Where to write. Default: farm.seqcut for farm.csv.",
}
_OWN_FLAGS = "Options"  # the title of the flags that are in no group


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


def show_common_flags(ctx: click.Context) -> None:
    """Print the short help of ``split``."""
    example = str(ctx.command.epilog).splitlines()[0]
    lines = [str(ctx.command.help), "", f"Usage: {ctx.command_path} INPUT... [OPTIONS]", f"  {example}", ""]
    for name, text in _COMMON_FLAGS.items():
        flag = f"{flag_name(name)} {FLAGS[name].metavar}".ljust(22)
        lines.append(f"  {console.styled(flag, sys.stdout, 'cyan')}{text}")
    console.result("\n".join([*lines, "", f"{ctx.command_path} --help lists every option."]))


def sections_of(command: "Command", ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    """Return the entries of a command's help under their titles. An entry is a spelling and its explanation."""
    sections: dict[str, list[tuple[str, str]]] = {"Commands": [], "Arguments": [], _OWN_FLAGS: []}
    if isinstance(command, click.Group):
        commands = (command.get_command(ctx, name) for name in command.list_commands(ctx))
        sections["Commands"] = [(str(each.name), str(each.help)) for each in commands if each]
    for param, declared in command.declared:
        sections.setdefault(declared.group, []).append((_spelling(param), declared.help))
    return {title: entries for title, entries in sections.items() if entries}


def _page(command: "Command", ctx: click.Context) -> str:
    """Return the whole help of a command, or of the program."""
    width = max(60, min(shutil.get_terminal_size().columns, 120))
    sections = sections_of(command, ctx)
    positional = [name for name, _ in sections.get("Arguments", [("COMMAND", "")])]
    lines = [
        *textwrap.wrap(str(command.help), width),
        "",
        f"Usage: {ctx.command_path} {' '.join(positional)} [OPTIONS]",
    ]
    lines += ["", console.styled("Examples:", sys.stdout), *(f"  {line}" for line in str(command.epilog).splitlines())]
    for title, entries in sections.items():
        lines += ["", console.styled(f"{title}:", sys.stdout)]
        lines += [line for name, text in entries for line in _entry(name, text, width)]
    return "\n".join(lines)


class Command(click.Command):
    """A command that is made from a function, and whose help is the plain page of this module."""

    def __init__(self, name: str, function: flags.CommandFunction, examples: Sequence[str]) -> None:
        self.declared = flags.parameters(function)
        params = [param for param, _ in self.declared]
        has_a_short_help = any("-h" in param.opts for param in params)
        params.append(flags.acting_flag(["--help"] if has_a_short_help else ["--help", "-h"], self._print_help))
        epilog = "\n".join(examples)
        super().__init__(
            name, callback=function, params=params, help=function.__doc__, epilog=epilog, add_help_option=False
        )

    def _print_help(self, ctx: click.Context) -> None:
        console.result(_page(self, ctx))
