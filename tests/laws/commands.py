"""The command line as a user meets it: what it declares, what it prints, and what its hints say to type."""

import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from seqcut.cli import main
from seqcut.messages.wording import flag_name
from seqcut.options.split import FLAGS

COMMANDS = {name: main.command(name) for name in main.COMMANDS}


class Printed(NamedTuple):
    status: int
    out: str
    err: str


def printed_by(*words):
    """Run a command, and return all that it prints."""
    out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main.run(list(map(str, words)))
    out.flush()
    return Printed(status, out.buffer.getvalue().decode(), err.getvalue())


class Outcome(NamedTuple):
    status: int
    out: str
    error: str
    hint: str


def run(*words):
    """Run a command. If it fails, it has to say why, and how to go on."""
    status, out, err = printed_by(*words)
    said = dict(re.findall(r"(?m)^(error|hint): (.*)", err))
    assert not status or (said.get("error") and said.get("hint")), err
    return Outcome(status, out, said.get("error", ""), said.get("hint", ""))


def parameters(command, kind):
    """Return the parameters of a command that are of one kind: argument or option."""
    return [each for each in COMMANDS[command].params if each.param_type_name == kind]


def as_flags(options):
    """Return keywords of ``seqcut.split`` as the words of a command line."""
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag_name(name if value else FLAGS[name].opposite))
        else:
            words += [f"{flag_name(name)}={each}" for each in (value if isinstance(value, list) else [value])]
    return words


def changes_in(hint):
    """Return each change of options that a hint spells out in full. An option that is to be dropped is None."""
    changes = []
    for advice in re.split(r"; |, or (?=[a-z]+ -)", hint):
        found = re.findall(r'(--[a-z0-9-]+)((?:"[^"]*"|(?! --).)*)', advice)
        if re.match(r"(or )?drop --", advice):
            changes += [{_name_of(flag): None} for flag, _ in found]
        elif len(found) == 1 or re.search(r"(,| or) --", advice):  # Any one of these would do.
            changes += [change for flag, rest in found for change in _settings(flag, rest)]
        elif found and all(settings := [_settings(flag, rest) for flag, rest in found]):
            changes.append({name: value for own in settings for name, value in own[0].items()})
    return changes


def _name_of(flag):
    return flag[2:].replace("-", "_")


def _settings(flag, rest):
    """Return the values that the words after a flag offer for it. A placeholder, such as COL, is no value."""
    name = _name_of(flag)
    if opposed := [key for key, declared in FLAGS.items() if declared.opposite == name]:
        return [{opposed[0]: False}]
    if name not in FLAGS:  # Such as --last, which chooses what is asked for and mends nothing.
        return []
    if FLAGS[name].kind == "bool":
        return [{name: True}]
    if FLAGS[name].kind == "choice":
        words = re.findall(r"[\w-]+", re.match(r"(?:,? (?:or )?[\w-]+)*", rest)[0])
        return [{name: word} for word in words if word in FLAGS[name].choices]
    value = re.match(r""" ("[^"]*"|'[^']*'|\S*[^\s,])""", rest)
    is_placeholder = value and re.search(r"\b[A-Z]{3,}\b|^N$", value[1]) and value[1][0] not in "\"'"
    is_prose = value and re.fullmatch(r"or|and|to|a|an|as|one|if|for|the|with|gives|ignores|says|fractions", value[1])
    if not value or is_placeholder or (is_prose and (value[1], rest) != ("a", " a")) or value[1].startswith("("):
        return []
    return [{name: shlex.split(value[1])[0]}]


def changed(options, change):
    """Return the options after a user has made a change. A flag that may be repeated is added to the earlier ones."""
    result = dict(options)
    for name, value in change.items():
        if value is None:
            result.pop(name, None)
        elif FLAGS[name].kind == "texts" and name in options:
            earlier = options[name] if isinstance(options[name], list) else [options[name]]
            result[name] = [*earlier, value]
        else:
            result[name] = value
    return result
