"""Hints as structured values. A ``Fix`` names options and their values, and only this module turns it into text.

A command can therefore leave out the fixes whose options it lacks, and ``inspect`` can try a fix, without parsing text.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from seqcut.messages.wording import argument, flag_name, for_the_shell

DROP = "drop"

MOST_HINTS = 3


@dataclass(frozen=True)
class Fix:
    """A change of options that gets past a refusal, or answers a notice.

    A value of True stands for the bare flag, a tuple for some columns, and a list for values to choose among.
    """

    verb: str  # the words before the flags
    values: Mapping[str, Any]  # by the name of the option
    alternatives: bool = False  # whether any one of the options would do
    condition: str = ""
    ending: str = ""

    def when(self, condition: str) -> "Fix":
        """Return a copy that names the case in which the fix applies, such as "each file is a series"."""
        return replace(self, condition=condition)

    def then(self, ending: str) -> "Fix":
        """Return a copy with words that follow the flags, such as "to leave the row out"."""
        return replace(self, ending=ending)

    def within(self, offered: Collection[str]) -> "Fix | None":
        """Return the fix restricted to the ``offered`` options, or None if those options are not enough for it."""
        values = {name: value for name, value in self.values.items() if name in offered}
        if values and (self.alternatives or len(values) == len(self.values)):
            return replace(self, values=values)
        return None

    def __str__(self) -> str:
        flags = [_flag(name, value) for name, value in self.values.items()]
        flags_text = _joined_with_or(flags) if self.alternatives else " ".join(flags)
        sentence = " ".join(filter(None, [self.verb, flags_text, self.ending]))
        if self.condition:
            return f"if {self.condition}, {sentence}"
        return sentence


# Plain text is advice that needs no option, such as "mend the row".
Advice = Fix | str


def use(verb: str, /, *names: str, **values: Any) -> Fix:
    """Return a fix that needs any one of the ``names``, or else all the ``values`` together."""
    return Fix(verb, dict.fromkeys(names, True) | values, alternatives=bool(names))


def add(**values: Any) -> Fix:
    """Return the fix of adding these options."""
    return Fix("add", values)


def drop(*names: str) -> Fix:
    """Return the fix of leaving out any one of these options."""
    return use(DROP, *names)


def lower(*names: str) -> Fix:
    """Return the fix of lowering any one of these options."""
    return use("lower", *names)


def choose(name: str, *values: str) -> Fix:
    """Return the fix of giving an option one of these values."""
    return Fix("choose", {name: list(values)})


SERIES_BY_FILE = add(from_path="{name}", id=("name",)).when("each file is a series")
ONE_SERIES = add(id="none").when("the rows are one series")


def offered(advice: Iterable[Advice], options: Collection[str] | None) -> list[Advice]:
    """Return the advice that a command with these options can follow. None stands for all options."""
    if options is None:
        return [each for each in advice if each]
    restricted = (each.within(options) if isinstance(each, Fix) else each for each in advice)
    return [each for each in restricted if each]


def worded(advice: Iterable[Advice]) -> str:
    """Return the first few pieces of advice as one line. Callers put the likeliest first."""
    distinct = {str(each): each for each in advice if each}
    line = ""
    for each in list(distinct.values())[:MOST_HINTS]:
        if line:
            stands_alone = isinstance(each, Fix) and (each.condition or not each.verb)
            line += "; " if stands_alone else "; or "
        line += str(each)
    return line


def _flag(name: str, value: Any) -> str:
    """Return an option and its value as they are typed on the command line. ``Fix`` lists the kinds of value."""
    if value is True:
        return flag_name(name)
    if isinstance(value, list):
        return f"{flag_name(name)} {_joined_with_or(value)}"
    if isinstance(value, tuple):
        return f"{flag_name(name)} {argument(value)}"
    # A marker of missing cells is the user's own text, and only a number needs no quotes.
    plain = r"(\w+=)?[+-]?[\d.]+(e[+-]?\d+)?" if name in ("na", "not_na") else r"[\w,.:=/-]+"
    if re.fullmatch(plain, str(value)):
        return f"{flag_name(name)} {value}"
    return f"{flag_name(name)} {for_the_shell(str(value))}"


def _joined_with_or(words: list[str]) -> str:
    """Return the words in the form "a, b or c"."""
    if len(words) > 1:
        return " or ".join([", ".join(words[:-1]), words[-1]])
    return words[0]


LABEL_CHANGES = "the label is not that of a whole series"  # Otherwise borders within a series leak it.
