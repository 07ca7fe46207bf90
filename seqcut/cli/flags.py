"""Declaring the commands' parameters for typer, including the options that ``seqcut.options.split`` defines."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.models import OptionInfo

from seqcut.messages.errors import UsageError
from seqcut.messages.wording import flag_name, listing
from seqcut.options import split
from seqcut.options.declare import TITLES, Flag
from seqcut.options.split import FLAGS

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
Force = Annotated[bool, typer.Option("--force", help="Replace a file of another kind, or for another dataset.")]
ForcePlot = Annotated[bool, typer.Option("--force", help="Let --plot replace any file.")]
SplitName = Annotated[str, typer.Option("--split", metavar="NAME", help="train, val or test (default).")]


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    """Return the keyword parameter from which typer makes the command-line flag of one option."""
    spelling = flag_name(name)
    if flag.opposite:
        spelling += f"/{flag_name(flag.opposite)}"
    aliases = [f"--{flag.alias}"] if flag.alias else _SHORT.get(name, [])
    default = getattr(split.Options, name, None)
    choices = [f"{choice} (default)" if choice == default else choice for choice in flag.choices]
    option = typer.Option(
        spelling,
        *aliases,
        help=f"{flag.help} One of: {', '.join(choices)}." if choices else flag.help,
        metavar=flag.metavar or None,
        rich_help_panel=flag.group,
        autocompletion=(lambda: list(flag.choices)) if choices else None,
    )
    # None means "not given", so that the value can come from a config file or a preset.
    annotation: Any = Annotated[_TYPES[flag.kind] | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def taking(names: Iterable[str]) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that gives a command the options ``names``, which it receives in ``**given``."""

    def decorate(command: CommandFunction) -> CommandFunction:
        vars(command)["option_names"] = sorted(names, key=lambda name: TITLES.index(FLAGS[name].group))
        return command

    return decorate


def sharing(*declarations: Callable[..., None]) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that gives a command the parameters of ``declarations``, to receive in ``**given``.

    Each declaration is an empty function that exists only for its signature.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        vars(command)["shared"] = [
            each for group in declarations for each in inspect.signature(group).parameters.values()
        ]
        return command

    return decorate


def for_typer(command: CommandFunction) -> CommandFunction:
    """Wrap a command for typer, with a signature that has a parameter for each option in its ``**given``."""
    explicit = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    options = [_parameter(name, FLAGS[name]) for name in getattr(command, "option_names", ())]
    parameters = sorted(options + explicit + getattr(command, "shared", []), key=lambda parameter: parameter.kind)
    # Typer keeps only the last value of a flag that is given twice, so it is asked for all of them.
    single_valued = {each.name: each for each in parameters if _value_type(each)}
    parameters = [_repeatable(each) if each.name in single_valued else each for each in parameters]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        values = {name: _only_value(each, given[name]) for name, each in single_valued.items()}
        command(**given | values)

    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def _value_type(parameter: inspect.Parameter) -> type | None:
    """Return the type of an option that takes one value or has an opposite, and None for any other parameter."""
    annotation, option = get_args(parameter.annotation)
    kind = (get_args(annotation) or [annotation])[0]  # X, for both X and X | None
    if not isinstance(option, OptionInfo) or get_origin(kind) is list:
        return None
    if kind is bool and "/" not in _first_spelling(parameter):
        return None
    return kind


def _first_spelling(parameter: inspect.Parameter) -> str:
    # Within Annotated, the first argument of typer.Option is a spelling, which it stores as the default.
    first = get_args(parameter.annotation)[1].default
    return first if isinstance(first, str) else flag_name(parameter.name)


def _repeatable(parameter: inspect.Parameter) -> inspect.Parameter:
    """Return the parameter with a list as its type, so that typer collects every value that is given for it."""
    kind: Any = GenericAlias(list, _value_type(parameter))
    default = parameter.empty if parameter.default is parameter.empty else None
    return parameter.replace(annotation=Annotated[kind | None, get_args(parameter.annotation)[1]], default=default)


def _only_value(parameter: inspect.Parameter, values: list[Any] | None) -> Any:
    """Return the value of a flag that takes one, or its default. Two different values are refused."""
    if not values:
        return parameter.default
    distinct = list(dict.fromkeys(values))
    if len(distinct) == 1:
        return values[0]
    flag = _first_spelling(parameter)
    if "/" in flag:
        raise UsageError(f"{flag.replace('/', ' and ')} are both given", "drop one of them")
    raise UsageError(f"{flag} takes one value, and is given {listing(distinct)}", "drop all but one of them")
