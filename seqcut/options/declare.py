"""Declaring an option once, for the command line, config files and Python alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, dataclass_transform

# The titles under which --help lists the options, in its order.
COLUMNS = "Columns"
WINDOWS = "Windows"
BORDERS = "Train, val and test"
SCALING = "Scaling and time marks"
CLEANING = "Gaps, missing cells and the time step"
SERIES = "Labels, panels and groups"
ORDER = "The order of training"
TREES = "Trees and trends"
KNOWLEDGE = "What was known when"
SHAPING = "Making one long table"
BUNDLES = "Options from elsewhere"
OUTPUT = "Output"
READING = "Reading the file (an error names these when they are needed)"
TITLES = (
    COLUMNS,
    WINDOWS,
    BORDERS,
    SCALING,
    CLEANING,
    SERIES,
    ORDER,
    TREES,
    KNOWLEDGE,
    SHAPING,
    BUNDLES,
    OUTPUT,
    READING,
)

Given = TypeVar("Given")
Value = TypeVar("Value")
Group = TypeVar("Group", bound=type)


class Option(Generic[Given, Value]):
    """The annotation of an option: a caller may pass a ``Given``, and the library then reads a ``Value``."""

    if TYPE_CHECKING:

        def __get__(self, options: object, owner: object = None) -> Value: ...

        def __set__(self, options: object, given: Given | None) -> None: ...


Count = Option[int, int]
MaybeCount = Option[int, int | None]
Switch = Option[bool, bool]
MaybeSwitch = Option[bool, bool | None]
Choice = Option[str | type, str]
Text = Option[str | float | PathLike[str], str | None]
Texts = Option[str | float | PathLike[str] | Iterable[object], tuple[str, ...]]


class Flag(NamedTuple):
    """How an option is spelled, checked and explained."""

    group: str  # the title under which --help lists the option
    help: str
    kind: str  # int, bool, text, choice, columns or texts
    metavar: str = ""
    choices: tuple[str, ...] = ()
    least: int = 0  # the smallest value of an int
    alias: str = ""  # another name for the option
    opposite: str = ""  # the name of the flag that turns a bool off
    training: bool = False  # whether the option concerns only training, so that apply leaves it out


# The dataclasses are frozen, but that is not declared here: mypy would then give an inherited Option its Given type.
@dataclass_transform(kw_only_default=True)
def option_group(declaration: Group) -> Group:
    """Declare options that belong together, as a frozen dataclass."""
    dataclass(frozen=True, kw_only=True)(declaration)
    return declaration


def option(default: object, flag: Flag) -> Any:
    """Return a dataclass field that carries its flag."""
    return field(default=default, metadata={"flag": flag})


def count(default: int | None, group: str, help: str, least: int = 0, alias: str = "") -> Any:
    """Declare an option that takes a whole number."""
    return option(default, Flag(group, help, "int", "N", least=least, alias=alias))


def switch(default: bool | None, group: str, help: str, opposite: str = "") -> Any:
    """Declare an option that is on or off."""
    return option(default, Flag(group, help, "bool", opposite=opposite))


def text(group: str, metavar: str, help: str, default: object = None) -> Any:
    """Declare an option that takes one value as text."""
    return option(default, Flag(group, help, "text", metavar))


def texts(group: str, metavar: str, help: str) -> Any:
    """Declare an option that may be given several times."""
    return option((), Flag(group, help, "texts", metavar))


def choice(group: str, choices: str, help: str) -> Any:
    """Declare an option that takes one of some names. The first is the default."""
    names = tuple(choices.split())
    return option(names[0], Flag(group, help, "choice", "NAME", names))


def maybe(group: str, choices: str, help: str) -> Any:
    """Declare an option that takes one of some names, and has no default."""
    return option(None, Flag(group, help, "choice", "NAME", tuple(choices.split())))


def columns(group: str, help: str) -> Any:
    """Declare an option that takes names of columns, with commas between them."""
    return option((), Flag(group, help, "columns", "COLS"))


def flags(*declarations: type) -> dict[str, Flag]:
    """Return the options of these groups, by name."""
    return {f.name: f.metadata["flag"] for declaration in declarations for f in fields(declaration) if f.metadata}


def training(declared: Any) -> Any:
    """Mark an option that chooses, weighs or fits training rows, and so has no part in new data."""
    return option(declared.default, declared.metadata["flag"]._replace(training=True))
