"""Nothing in vain: each flag and keyword is honoured or refused, and what seqcut tells a user to type helps."""

import inspect
import json
import random
import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import seqcut
from seqcut.options.split import Options
from seqcut.options.values import normalise
from tests.laws import forms
from tests.laws.cases import cases
from tests.laws.commands import COMMANDS, as_flags, changed, changes_in, parameters, run
from tests.laws.harness import Refused, both, law, may_be_refused
from tests.laws.options import DRAWN, values_of
from tests.laws.tables import READINGS, SEEDS, cell_text, options_to_read, rounded


def keywords_of(command):
    return [each.name for each in parameters(command, "option") if each.name not in ("brief", "help", "as_json")]


def by_command(command, *words):
    """Return the dataset that a command writes."""
    outcome = run(command, *words, "--jobs=1")
    if outcome.status:
        raise seqcut.SeqcutError(outcome.error, outcome.hint)
    return seqcut.open(outcome.out.strip())


def assert_recorded(options, dataset):
    """Each option is in the manifest, as it was used or else as it was asked for."""
    used, requested = dataset.manifest["options"], dataset.manifest["requested"]
    given = {name: value for name, value in normalise(options).items() if name in used}
    as_saved = Options(**given).to_json()
    for name in given:
        assert as_saved[name] in (used[name], requested.get(name, used[name])), f"{name} is not recorded"


def every_spelling_is_honoured(case, further, draw):
    """A keyword, a flag and a line of a config file give the same dataset, whose manifest holds that value."""
    table, command = case.write(), draw.choice(["split", "split", "recut", "apply"])
    if command == "split":
        options, call, arguments = case.options, partial(seqcut.split, table), [table]
    else:
        with may_be_refused():
            parent = case.split()
        options = dict([(name, value) for name, value in further.items() if name in keywords_of(command)][:1])
        options |= {name: value for name, value in case.options.items() if (command, name) == ("apply", "join")}
        call, arguments = parent.recut, [parent.path]
        if command == "apply":
            call, arguments = partial(parent.apply, table), [parent.path, table]
    options = {name: value for name, value in options.items() if name != "jobs"}
    flags = as_flags(options)
    if "config" in keywords_of(command) and draw.random() < 0.5:
        Path("c.toml").write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in options.items()))
        flags = ["--config", "c.toml"]
    called, typed = both(
        lambda: call(out="called", jobs=1, **options), lambda: by_command(command, *arguments, *flags, "--out=typed")
    )
    assert typed.manifest == called.manifest  # It holds the hash of every file.
    if command == "apply":  # It adds these to the dataset's own.
        for name in options.keys() & {"na", "not_na", "suffix", "rename"}:
            options[name] = [*parent.manifest["options"][name], *normalise(options)[name]]
    assert_recorded(options, called)


NONSENSE = "nonsense"
# These calls are not made here.
NEED_A_FRAMEWORK = ("dataloader", "keras", "tensorflow", "pytorch_forecasting", "gluonts", "darts")
TAKE_ANY_WORD = {
    "out": "it names a new folder",
    "na": "any word may mark a missing cell",
    "scheduler": "it would be taken for the address of a cluster",
    "export.path": "it names a new file",
    "inverse.series": "code that serves any dataset passes it on, and only some scalers look at it",
    "inverse.batch": "the same holds for the batch",
}
COMMAND_OF = {"folds": "split", "to_frame": "inverse"}  # Any other call that takes flags is named as its command.


def public_calls(dataset):
    """Return every public function, and every method of a dataset, by name. ``score`` is one of both."""
    functions = [(name, getattr(seqcut, name)) for name in seqcut.__all__]
    names = [name for name, member in inspect.getmembers(seqcut.Dataset, inspect.isfunction) if name[0] != "_"]
    methods = [(name, getattr(dataset, name)) for name in names if name not in NEED_A_FRAMEWORK]
    return [(name, call) for name, call in functions if inspect.isfunction(call)] + methods


def sound_arguments(name, call, case, dataset):
    """Return arguments with which a call would work."""
    y = np.zeros((2, case.options["steps"], len(dataset.manifest["columns"]["targets"])))
    paths = {"export": "recipe.json", "report": "page.html", "open": dataset.path}
    values = {"inputs": "table.csv", "path": paths.get(name, "table.csv"), "datasets": [dataset], "k": 2}
    values |= {"predictions": "repeat", "y": y, "label_len": 1}
    declared = inspect.signature(call).parameters.values()
    required = [each for each in declared if each.default is each.empty and each.kind != each.VAR_KEYWORD]
    options = {
        "split": case.options | {"out": "again"},
        "folds": case.options | {"out": "folds", "split": "rest,0,8"},
        "inspect": options_to_read(case.outline),
        "apply": {key: value for key, value in case.options.items() if key == "join"},
        "calibrate": {"levels": 50},
    }
    return {each.name: values[each.name] for each in required} | options.get(name, {})


def keywords_to_refuse(name, call, further, draw):
    """Return nonsense for one keyword that a call declares, and values for two that only other commands have."""
    declared = inspect.signature(call).parameters
    own, lacking = [key for key, each in declared.items() if each.kind != each.VAR_KEYWORD], []
    if len(own) < len(declared):
        own += keywords_of(COMMAND_OF.get(name, name))
        # Those of a command that has much in common with it are the likeliest to slip through.
        commands = sorted(COMMANDS, key=lambda command: -len(set(own) & set(keywords_of(command))))
        others = [[key for key in keywords_of(command) if key not in (*own, "scheduler")] for command in commands]
        lacking = [draw.choice(keys) for keys in others if keys][:2]
    strict = [key for key in own if key not in TAKE_ANY_WORD and f"{name}.{key}" not in TAKE_ANY_WORD]
    nonsense = dict.fromkeys(draw.sample(strict, min(len(strict), 1)), NONSENSE)
    return nonsense | {key: further.get(key, NONSENSE) for key in lacking}


def is_refused(call, arguments):
    """Return whether a call ends in a refusal with a hint. Any other exception is no refusal."""
    try:
        call(**arguments)
    except Exception as error:
        return isinstance(error, seqcut.SeqcutError) and bool(error.hint)
    return False


def no_keyword_is_ignored(case, further, draw):
    """A call refuses nonsense for a keyword that it declares, and any value for one that its command lacks."""
    with may_be_refused():
        dataset = case.split()
    taken = [
        f"{name}({key}={value!r})"
        for name, call in public_calls(dataset)
        for key, value in keywords_to_refuse(name, call, further, draw).items()
        if not is_refused(call, sound_arguments(name, call, case, dataset) | {key: value})
    ]
    assert not taken, f"not refused: {', '.join(taken)}"


def careless_reuse(command, case, further, draw):
    """Yield ways to recut the case's dataset, or to apply it to a table that has lost some rows and cells."""
    with may_be_refused():
        words = [command, case.split().path]
    if command == "apply":
        rows = [row | {"a": None} if draw.random() < 0.05 else row for row in case.table.rows if draw.random() < 0.9]
        words += [case.with_rows(rows).write("new.csv"), *["--last"] * draw.randrange(2)]
        yield words, {}
    yield from ((words, {name: value}) for name, value in further.items() if name in keywords_of(command))


def careless_commands(case, further, draw):
    """Yield commands and options as a user might first try them: with an option forgotten, or with one too many."""
    if (command := draw.choice(["split"] * 4 + ["recut", "apply"])) != "split":
        yield from careless_reuse(command, case, further, draw)
    split, needed = ["split", case.write()], [*options_to_read(case.outline), "duplicates", "gaps", "missing", "dtype"]
    strict = [{"gaps": "error"}, {"missing": "error"}, {"strict": True}, {"split": "70,10,20"}, {"steps": 30}]
    attempts = [(split, changed(case.options, {name: None})) for name in needed if name in case.options]
    attempts += [(split, case.options | more) for more in draw.sample(strict, 2)]
    attempts += [(split, case.options | {name: further[name]}) for name in list(further)[:3]]
    draw.shuffle(attempts)
    if draw.random() < 0.4 and (written := draw.choice(forms.LONG)(case, draw)) and isinstance(written[0], str):
        inputs, options = written
        forgotten = dict.fromkeys(draw.sample(list(options), min(len(options), 1)))
        yield ["split", inputs], changed(case.with_options(**options).options, forgotten)
    yield from attempts


def without_numbers(message):
    return re.sub(r"\d[\d,.]*", "", message)


def follow_the_hint(words, options):
    """Make each change that the hint of a command spells out, after which its error has to be gone. Return how many."""

    def attempt(options):
        return run(*words, *as_flags(options | {"dry_run": True, "jobs": 1}))

    first = attempt(options)
    # Of the flags that a hint says to drop, a user drops one that is there.
    changes = [each for each in changes_in(first.hint) if None not in each.values() or each.keys() <= options.keys()]
    for change in changes:
        after = attempt(changed(options, change))
        assert not re.search('cannot be "|there is no option', after.error), f"{change}: {after.error}"
        is_gone = without_numbers(after.error) != without_numbers(first.error)
        assert is_gone, f"{change} does not help: {first.error}; hint: {first.hint}"
    return len(changes)


def every_hint_can_be_pasted(case, further, draw):
    """The first hint with a flag that a careless user meets gets that user past the error."""
    if not any(follow_the_hint(*attempt) for attempt in careless_commands(case, further, draw)):
        raise Refused("no attempt brings a hint with a flag")


def with_flags(words, flags):
    """Return a command with further flags. One that it has already gets the new value."""
    words = list(words)
    for flag in set(words).intersection(each for each in flags if each.startswith("--")):
        del words[words.index(flag) : words.index(flag) + 2]
    return words + flags


def what_inspect_suggests_works(case, further, draw):
    """The line to try succeeds and keeps every reading, unless inspect says that it needs one of its choices."""
    known = options_to_read(case.outline)
    given = {name: value for name, value in known.items() if name != "resample" and draw.random() < 0.6}
    outcome = run("inspect", case.write(), *as_flags(given), "--json")
    if outcome.status:
        raise Refused(outcome.error)
    report = json.loads(outcome.out)
    program, *words = shlex.split(report["command"])
    if report["needs_a_choice"]:
        needed = [choice for choice in report["choices"] if choice.get("needed", True)]
        words = with_flags(words, shlex.split(draw.choice(needed)["flags"]))
    outcome = run(*words)
    assert program == "seqcut" and not outcome.status, f"{shlex.join(words)}: {outcome.error}"
    if report["needs_a_choice"]:
        return
    is_revised = any(word.startswith("--as-of") for word in words)
    kept = seqcut.open(outcome.out.strip()).rows(as_of="latest" if is_revised else None)
    for name in set(READINGS).intersection(case.table.columns):
        rows = [row for row in case.table.rows if row[name] is not None]
        if is_revised:  # A later version takes the place of an earlier one.
            rows = {(row.get("shop"), cell_text(row["time"])): row for row in rows}.values()
        assert set(map(rounded, kept[name].dropna())) == {row[name] for row in rows}, shlex.join(words)


CLAUSES = (every_spelling_is_honoured, no_keyword_is_ignored, every_hint_can_be_pasted, what_inspect_suggests_works)


def nothing_in_vain(case, further, clause, seed):
    clause(case, further, random.Random(seed))


@st.composite
def further_values(draw, case):
    """Draw values for some options on the table of a case. They need not agree with its own."""
    names = draw(st.lists(st.sampled_from(list(DRAWN)), min_size=8, max_size=8, unique=True))
    return {name: draw(values_of(name, case.outline)) for name in names}


_CASE = st.shared(cases())
test_nothing_in_vain = law(nothing_in_vain, _CASE, _CASE.flatmap(further_values), st.sampled_from(CLAUSES), SEEDS)
