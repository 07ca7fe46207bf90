"""Giving a command the options that ``seqcut.core.options`` declares."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

import typer

from seqcut.core import options
from seqcut.core.declare import TITLES, Flag
from seqcut.core.options import FLAGS
from seqcut.core.wording import spelled

CommandFunction = Callable[..., None]

_SHORT = {"out": ["-o"], "quiet": ["-q"]}
_TYPES = {"int": int, "bool": bool, "text": str, "choice": str, "columns": list[str], "texts": list[str]}

DatasetPath = Annotated[str, typer.Argument(metavar="DIR", help="A dataset: folder or URL.")]
DatasetOrFolds = Annotated[str, typer.Argument(metavar="DIR", help="A dataset, or a folder of folds.")]
InputPaths = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Tables, as files, folders, quoted globs or URLs; - is stdin."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SplitName = Annotated[str, typer.Option("--split", metavar="NAME", help="train, val or test (default).")]
Season = Annotated[int | None, typer.Option(metavar="N", help="Rows in a season. Default: from the step.")]
Quantiles = Annotated[
    str | None,
    typer.Option(metavar="LEVELS", help="Predictions are (n, H, T, Q), at levels such as 0.1,0.5,0.9."),
]
TimeMajor = Annotated[
    bool | None,
    typer.Option("--time-major/--batch-major", help="Whether predictions are (H, n, T)."),
]


def in_group(group: str) -> list[str]:
    """Return the options under one title of the help."""
    return [name for name, flag in FLAGS.items() if flag.group == group]


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    spellings = [spelled(name) + (f"/{spelled(flag.opposite)}" if flag.opposite else "")]
    spellings += [f"--{flag.alias}"] if flag.alias else _SHORT.get(name, [])
    choices = [f"{c} (default)" if c == getattr(options.Options, name, None) else c for c in flag.choices]
    option = typer.Option(
        *spellings,
        help=f"{flag.help} One of: {', '.join(choices)}." if choices else flag.help,
        metavar=flag.metavar or None,
        rich_help_panel=flag.group,
        autocompletion=(lambda: list(flag.choices)) if choices else None,
    )
    # None is "not given", which lets a config file or a preset speak.
    annotation: Any = Annotated[_TYPES[flag.kind] | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def taking(names: Iterable[str]) -> Callable[[CommandFunction], CommandFunction]:
    """Say which options a command receives in its ``**given``."""

    def decorate(command: CommandFunction) -> CommandFunction:
        vars(command)["option_names"] = sorted(names, key=lambda name: TITLES.index(FLAGS[name].group))
        return command

    return decorate


def declared(command: CommandFunction, arguments: Sequence[str]) -> CommandFunction:
    """Return the command with a parameter for each option that it takes, or only for those that ``arguments`` use."""
    if not (names := getattr(command, "option_names", None)):
        return command
    own = list(inspect.signature(command).parameters.values())[:-1]
    options = [_parameter(name, FLAGS[name]) for name in _needed(names, arguments)]
    parameters = sorted(options + own, key=lambda parameter: parameter.kind)

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(**given)

    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def _needed(names: list[str], arguments: Sequence[str]) -> list[str]:
    """Return the options that typer has to know. Declaring all of them takes a thirtieth of a small job.

    Help, completion and any word that is no option's plain name need them all.
    """
    typed = {word.partition("=")[0] for word in arguments if word.startswith("-")} - {"-", "-o", "-q", "-qo"}
    if not arguments or not typed <= set(map(spelled, names)):
        return names
    return [name for name in names if spelled(name) in typed or name in _SHORT]
