"""Declaring a command's arguments and flags in its signature, and making click's parameters of them."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import click

from seqcut.messages.errors import UsageError
from seqcut.messages.wording import flag_name, listing
from seqcut.options import split
from seqcut.options.declare import TITLES, Flag
from seqcut.options.split import FLAGS

CommandFunction = Callable[..., None]

_SHORT = {"out": ["-o"], "quiet": ["-q"]}
_TYPES = {"int": int, "bool": bool, "text": str, "choice": str, "columns": list[str], "texts": list[str]}


class Declared(NamedTuple):
    """How a parameter of a command is typed on the command line, and how the help lists it."""

    group: str  # the title under which the help lists it
    help: str
    metavar: str | None
    spellings: tuple[str, ...] = ()  # by default the parameter's own name
    choices: tuple[str, ...] = ()  # for a shell to complete
    action: Callable[[click.Context], None] | None = None  # is run at once, in place of the command


def argument(metavar: str, help: str) -> Declared:
    """Declare a positional argument."""
    return Declared("Arguments", help, metavar)


def option(*spellings: str, help: str, metavar: str | None = None, group: str = "Options") -> Declared:
    """Declare a flag."""
    return Declared(group, help, metavar, spellings)


DatasetPath = Annotated[str, argument("DIR", "The folder or URL of a dataset.")]
DatasetOrRecipe = Annotated[str, argument("DIR", "The folder or URL of a dataset, or an exported recipe.")]
DatasetOrFolds = Annotated[str, argument("DIR", "A dataset, or a folder of folds.")]
InputPaths = Annotated[list[str], argument("INPUT...", "Files, folders, globs in quotes or URLs. - reads stdin.")]
AsJson = Annotated[bool, option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, option(help="Replace the file even if it is of another kind, or for another dataset.")]
ForcePlot = Annotated[bool, option(help="Let --plot replace any file.")]
SplitName = Annotated[str, option("--split", metavar="NAME", help="Which split to use: train, val or test (default).")]


def _parameter_of(name: str, flag: Flag, help: str | None) -> inspect.Parameter:
    """Return the parameter that stands for one option of ``split``. ``help`` replaces the option's own."""
    spelling = flag_name(name)
    if flag.opposite:
        spelling += f"/{flag_name(flag.opposite)}"
    aliases = [f"--{flag.alias}"] if flag.alias else _SHORT.get(name, [])
    if not help:
        default = getattr(split.Options, name, None)
        choices = [f"{choice} (default)" if choice == default else choice for choice in flag.choices]
        help = f"{flag.help} One of: {', '.join(choices)}." if choices else flag.help
    declared = Declared(flag.group, help, flag.metavar or None, (spelling, *aliases), flag.choices)
    # None means "not given", so that the value can come from a config file or a preset.
    annotation: Any = Annotated[_TYPES[flag.kind] | None, declared]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def taking(names: Iterable[str], **helps: str) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that gives a command some options of ``split``, which it receives in ``**given``.

    ``helps`` has the help of each option that means something else in this command.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        in_order = sorted(names, key=lambda name: TITLES.index(FLAGS[name].group))
        vars(command)["further"] = [_parameter_of(name, FLAGS[name], helps.get(name)) for name in in_order]
        return command

    return decorate


def sharing(*declarations: Callable[..., None]) -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that gives a command the parameters of ``declarations``, to receive in ``**given``.

    Each declaration is an empty function that exists only for its signature.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        signatures = map(inspect.signature, declarations)
        vars(command)["further"] = [each for signature in signatures for each in signature.parameters.values()]
        return command

    return decorate


def parameters(command: CommandFunction) -> list[tuple[click.Parameter, Declared]]:
    """Return click's parameter for each argument and flag of a command, together with its declaration."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    every = [*own, *getattr(command, "further", ())]
    return [(_for_click(each), get_args(each.annotation)[1]) for each in every]


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    """Return click's argument or option for a parameter of a command."""
    annotation, declared = get_args(parameter.annotation)
    is_list = any(get_origin(each) is list for each in (annotation, *get_args(annotation)))
    kind = str if is_list else (get_args(annotation) or [annotation])[0]  # X, for both X and X | None
    is_required = parameter.default is parameter.empty
    if declared.group == "Arguments":
        as_list = partial(_all_values, parameter.default) if is_list else None
        count = -1 if is_list else 1
        return click.Argument([parameter.name], is_required, nargs=count, metavar=declared.metavar, callback=as_list)
    spellings = [*(declared.spellings or [flag_name(parameter.name)]), parameter.name]
    if declared.action:
        return acting_flag(spellings, declared.action)
    # click would keep only the last value of a flag that is given twice, so it is asked for all of them.
    return click.Option(
        spellings,
        type=None if kind is bool else kind,
        is_flag=True if kind is bool else None,
        multiple=True,
        required=is_required,
        metavar=declared.metavar,
        callback=partial(_all_values if is_list else _only_value, parameter.default),
        shell_complete=partial(_completions, declared.choices) if declared.choices else None,
    )


def acting_flag(spellings: list[str], action: Callable[[click.Context], None]) -> click.Option:
    """Return a flag such as ``--version``, whose action is run in place of the command."""
    return click.Option(spellings, is_flag=True, is_eager=True, expose_value=False, callback=partial(_act, action))


def _act(action: Callable[[click.Context], None], context: click.Context, _: click.Parameter, is_given: bool) -> None:
    """Run the action of a flag if that flag is given, and end the program."""
    if is_given and not context.resilient_parsing:
        action(context)
        context.exit()


def _all_values(default: Any, _: click.Context, __: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Return the values of a flag that may be repeated, or its default."""
    return list(values) or default


def _only_value(default: Any, _: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Return the value of a flag that takes one, or its default. Two different values are refused."""
    distinct = list(dict.fromkeys(values or [default]))
    if len(distinct) == 1:
        return distinct[0]
    flag = parameter.opts[0]
    if parameter.secondary_opts:
        raise UsageError(f"{flag} and {parameter.secondary_opts[0]} are both given", "drop one of them")
    raise UsageError(f"{flag} takes one value, and is given {listing(distinct)}", "drop all but one of them")


def _completions(choices: tuple[str, ...], _: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [choice for choice in choices if choice.startswith(typed)]
