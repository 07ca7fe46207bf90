"""Taking over the options of an existing dataset, as ``recut`` and ``--like`` do."""

from collections.abc import Collection, Mapping
from typing import Any

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import DROP, Fix
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name
from seqcut.options.declare import flags
from seqcut.options.resolve import DEPENDENT, OF_FOLDS, resolve
from seqcut.options.split import FLAGS, PRESETS, Options


def as_given(options: Options, was_asked: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that a user would give for ``resolve`` to produce these options again.

    ``was_asked`` holds the options that the user gave explicitly, as ``resolve.asked`` recorded them. A default that
    depends on other options is left out, so that it can change when they do. ``--folds`` is left out too, since the
    result describes one dataset.
    """
    values = {name: value for name in flags(Options) if (value := getattr(options, name)) != getattr(Options, name)}
    values = {name: value for name, value in values.items() if name not in DEPENDENT} | {"split": options.split}
    if options.mode != "rows":
        values["steps"] = options.steps
    if was_asked.get("preset"):
        # An option may have overridden a value of the preset, so the values are taken from the options.
        preset = PRESETS[was_asked["preset"]]
        values |= {name: getattr(options, name) for name in preset}
        if options.gaps == preset["gaps"]:  # Giving --gaps accepts the loss of most windows, and a preset does not.
            del values["gaps"]
    return values | {name: getattr(options, name, value) for name, value in was_asked.items() if name not in OF_FOLDS}


def inheriting(inherited: Mapping[str, Any], given: Mapping[str, Any], yielding: Collection[str]) -> dict[str, Any]:
    """Return the ``inherited`` values, overridden by the ``given`` ones.

    Some options, such as ``--origin``, have no flag that turns them off. So an inherited option that contradicts the
    given ones is left out with a notice, provided that ``yielding`` names it.
    """
    inherited = {name: value for name, value in inherited.items() if name not in given}
    while True:
        values = {**inherited, **given}
        try:
            resolve(values)
        except UsageError as error:
            drops = [fix for fix in error.advice if isinstance(fix, Fix) and fix.verb == DROP]
            name = next((name for fix in drops for name in fix.values if name in inherited and name in yielding), None)
            if name is None:
                raise
            del inherited[name]
            notice(f"the earlier {flag_name(name)} is left out: {error.message}")
        else:
            return values


def as_words(options: Mapping[str, Any]) -> list[str]:
    """Return options as the words of a command line."""
    words = []
    for option, value in options.items():
        flag = FLAGS[option]
        if flag.kind == "bool":
            words += [flag_name(option if value else flag.opposite)]
        elif flag.kind == "texts":
            words += [f"{flag_name(option)}={item}" for item in value]
        else:
            words += [flag_name(option), ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)]
    return words
