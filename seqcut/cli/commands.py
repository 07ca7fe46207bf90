"""The command classes of typer, less their two slowest imports: pydantic, and the Markdown of rich for the help.

Each takes longer to load than farm.csv takes to cut.
"""

import shutil
import sys
import textwrap
from functools import partial
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from seqcut.cli import console
from seqcut.core.options import FLAGS
from seqcut.core.wording import spelled

_NAME_WIDTH = 32
# What split -h shows, in a screen of 80 columns and 24 lines.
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


def _as_typed(param: Any, ctx: Any, value: Any) -> Any:
    """Return a value as the parser found it, or as a whole number where one is asked for. The library checks it."""
    if param.required and param.value_is_missing(value):
        return type(param).process_value(param, ctx, value)
    if value is None and (param.multiple or param.nargs == -1):
        value = ()
    try:
        if param.metavar == "N" and value is not None:
            value = int(value)
    except ValueError:
        raise typer.BadParameter(f"{value!r} is not a whole number", ctx=ctx, param=param) from None
    if param.callback:
        return param.callback(ctx, param, value)
    return value


def _spelling(param: Any) -> str:
    if param.param_type_name == "argument":
        return param.metavar
    names = ", ".join(sorted(param.opts, key=lambda name: not name.startswith("--")))
    return " / ".join([names, *param.secondary_opts]) + ("" if param.is_flag else f" {param.metavar}")


def _entry(name: str, text: str, width: int) -> list[str]:
    lines = [" " * _NAME_WIDTH + line for line in textwrap.wrap(text, width - _NAME_WIDTH, break_on_hyphens=False)]
    shown = "  " + console.styled(name, sys.stdout, "cyan")
    if len(name) + 4 > _NAME_WIDTH:
        return [shown, *lines]
    return [shown + lines[0][len(name) + 2 :], *lines[1:]]


def _brief_help(command: Any, ctx: Any) -> str:
    example = command.epilog.splitlines()[0]
    lines = [command.help, "", f"Usage: {ctx.command_path} INPUT... [OPTIONS]", f"  {example}", ""]
    for name, text in _COMMON_FLAGS.items():
        flag = f"{spelled(name)} {FLAGS[name].metavar}".ljust(22)
        lines.append(f"  {console.styled(flag, sys.stdout, 'cyan')}{text}")
    return "\n".join([*lines, "", f"{ctx.command_path} --help lists every option."])


class _Quick:
    def get_params(self: Any, ctx: Any) -> Any:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            param.process_value = partial(_as_typed, param)
        return params

    def parse_args(self: Any, ctx: Any, args: list[str]) -> Any:
        ctx.meta["brief"] = "-h" in args and "--help" not in args and self.name == "split"
        return super().parse_args(ctx, args)  # type: ignore[misc]

    def get_help(self: Any, ctx: Any) -> str:
        width = max(60, min(shutil.get_terminal_size().columns, 120))
        if ctx.meta.get("brief"):
            return _brief_help(self, ctx)
        sections = {"Commands": [(name, c.help) for name, c in getattr(self, "commands", {}).items()]}
        for param in self.get_params(ctx):
            if param.param_type_name == "argument":
                title = "Arguments"
            else:
                title = param.rich_help_panel or "Options"
            sections.setdefault(title, []).append((_spelling(param), param.help))
        positional = [name for name, _ in sections.get("Arguments", [("COMMAND", "")])]
        lines = [*textwrap.wrap(self.help, width), "", f"Usage: {ctx.command_path} {' '.join(positional)} [OPTIONS]"]
        lines += ["", console.styled("Examples:", sys.stdout), *(f"  {line}" for line in self.epilog.splitlines())]
        for title, entries in sections.items():
            if entries:
                lines += ["", console.styled(f"{title}:", sys.stdout)]
            lines += [line for name, text in entries for line in _entry(name, text, width)]
        return "\n".join(lines)


class Command(_Quick, TyperCommand):
    """One command."""


class Group(_Quick, TyperGroup):
    """The program."""
