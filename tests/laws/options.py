"""Options, drawn from their declarations.

A new option needs no line here if it is a switch, a number, a choice or some columns, or if its metavar is known.
"""

import re

from hypothesis import strategies as st

from seqcut.messages.errors import UsageError
from seqcut.options.resolve import resolve
from seqcut.options.split import FLAGS
from seqcut.options.values import normalise
from tests.laws.calendars import CALENDARS, ZONE
from tests.laws.tables import ON_REQUEST, READINGS, one_time_in

# These have to fit how the file is written, so they come with the table or with one of its forms.
OF_THE_FILE = (
    "id", "time", "resample", "as_of", "ahead", "join", "pivot", "wide", "from_path", "rename", "label_file", "sep",
    "decimal", "thousands", "encoding", "skip_rows", "header", "time_format", "dayfirst", "na", "suffix",
    "skip_bad_rows", "sheet", "start",
)  # fmt: skip
EXEMPT = {
    "out": "every law chooses the folder",
    "force": "the law of no loss gives it",
    "config": "the law of nothing in vain writes one",
    "like": "the law of recut gives it, since it needs a dataset",
    "refit": "it goes with --like",
    "folds": "it makes several datasets, and the law of recut draws it",
    "fold_step": "it goes with --folds",
    "dry_run": "it makes no dataset to compare",
    "strict": "it only turns a loss into a refusal",
    "fail_on_warning": "it only turns a warning into a refusal",
    "json": "it changes only what is printed",
    "quiet": "it changes only what is printed",
    "scheduler": "it needs a cluster, whose bytes tests/make/test_cluster.py compares",
    "key": "it names an array of a .npz file, which holds no times, names or words",
}
DRAWN = {name: flag for name, flag in FLAGS.items() if name not in OF_THE_FILE and name not in EXEMPT}
# Once an option is drawn, each of these is drawn half of the time. Alone they would hardly ever meet it.
_COMPANIONS = {
    "label_column": ("label_rule", "label_type", "balance"),
    "resample": ("agg", "agg", "agg", "test_where", "missing"),
    "as_of": ("known",),
    "join": ("known",),
    "panel": ("delay", "known"),
    "delay": ("target",),
}


def _one_of(*values):
    return st.sampled_from(values)


def _steps(outline):
    calendar = CALENDARS[outline.calendar]
    return _one_of(calendar.bin if outline.binned else calendar.step)


def _borders(outline):
    steps = len(outline.times) // outline.rows_in_a_step
    quarter = steps // 4
    choices = ["0.5,0.25,0.25", "0.6,0,0.4", "0.6,0.4", "1", f"rest,{quarter},{quarter}", f"rest,0,{quarter}"]
    choices += [f"{2 * quarter - 3},{quarter},{quarter}"]
    if outline.has_dates:
        moments = (outline.times[len(outline.times) * share // 4 + 1] for share in (2, 3))
        choices += [",".join(moment.isoformat() for moment in moments)]
    return st.sampled_from(choices)


def _by_metavar(outline):
    return {
        "COL": st.sampled_from(READINGS),
        "COL=A,B": _one_of("state=ok", "state!=bad"),
        "COL=N": st.builds("{}={}".format, st.sampled_from(READINGS), st.integers(1, 2)),
        "[COL=]HOW": _one_of("sum", "sum", "mean", "a=sum", "count", "min", "a=max", "first", "last"),
        "N,N": st.builds("{},{}".format, *[st.integers(1, outline.steps)] * 2),
        "P": _one_of(0.2, 0.5),
        "SIZE": _one_of("2kB", "20kB"),
        "VALUE": _one_of("-999", "all"),
        "STEP": _steps(outline),
        "PLACE": _one_of("US", "DE-BY"),
        "ZONE": _one_of(ZONE),
        "PARTS": _borders(outline),
    }


def _by_name(outline):
    """Return the values of the options that want a certain kind of column, or a certain number."""
    return {
        "steps": st.integers(1, 6),
        "predict": _one_of(1, 2, 3, 3, 4, 0),
        "known": _one_of("price", "weather", "price,weather"),
        "static": _one_of("area", "team", "area,team"),
        "categorical": _one_of("weather"),
        "label_column": _one_of("kind", "kind", "cost"),
        "group": _one_of("team"),
        "weight": _one_of("share"),
        "features": _one_of("a,b", "b,a", "a", "a,b,price"),
        "exclude": _one_of("b"),
        "val_where": _one_of("part=val"),
        "test_where": _one_of("part=test"),
        "split_by": _one_of("time", "each", "series") if len(outline.shops) == 4 else _one_of("time", "each"),
        "origin": _one_of("end") if outline.binned else st.sampled_from(CALENDARS[outline.calendar].origins),
        "preset": _one_of("tslib"),  # The others have the borders of two long files.
    }


def values_of(name, outline):
    """Return the strategy for the values of one option on a table."""
    flag = FLAGS[name]
    if name in (special := _by_name(outline)):
        return special[name]
    if flag.kind == "bool":
        return st.booleans() if flag.opposite else st.just(True)
    if flag.kind == "int":
        return st.integers(flag.least, flag.least + 3)
    if flag.kind == "choice":
        return st.sampled_from(flag.choices)
    if flag.kind == "columns":
        return _one_of("a", "b", "a,b")
    return _by_metavar(outline)[flag.metavar]


def _suits(name, outline):
    """Return whether a table has what an option needs. Otherwise the option could only be refused."""
    if name in ("group", "panel", "static"):
        return bool(outline.shops)
    if name in ("holidays", "mark_freq", "tz"):
        return outline.has_dates
    if name == "snap":
        return CALENDARS[outline.calendar].step in ("h", "6h", "D")
    if name in ("freq", "where"):  # Where row order is time, leaving rows out gives the others new times.
        return "row order is time" not in outline.quirks
    if name == "agg":
        return outline.binned
    return True


def _are_futile(options, outline):
    """Return whether options that agree with each other would still be refused on such a table."""
    has_b = "exclude" not in options and options.get("features") != "a"
    names_b = any("b" in options.get(name, "") for name in ("delay", "zero_fill", "log1p", "target"))
    if names_b and not has_b:
        return True
    if set(options.get("features", "").split(",")) & set(options.get("known", "").split(",")) - {""}:
        return True
    if "series" in (options.get("balance"), options.get("scale_by")) and not outline.shops:
        return True
    if "categorical" in options and "weather" not in options.get("features", "") + options.get("known", ""):
        return True
    if options.get("split_by") == "series" and "group" in options:  # Two teams are too few for three splits.
        return True
    needs_classes = options.get("balance") == "class" or options.get("label_rule") in ("majority", "pure", "each")
    if options.get("label_column") == "cost" and (needs_classes or options.get("label_type") == "class"):
        return True
    needs_numbers = options.get("label_rule") == "max" or options.get("label_type") == "number"
    return options.get("label_column") == "kind" and needs_numbers


def agree(options):
    """Return whether options do not contradict each other, whatever the data holds."""
    try:
        resolve(normalise(options))
    except UsageError:
        return False
    return True


def _needed_by(name, value, outline):
    """Return the strategy for the options without which one option would mostly be refused on so small a table."""
    needed = {}
    if name == "val_where":
        needed["test_where"] = values_of("test_where", outline)
    if name == "label_column" and outline.shops:  # By default, labelled series are dealt whole.
        needed["split_by"] = values_of("split_by", outline)
    if name == "categorical":  # A word needs a role.
        needed["features"] = _one_of("a,b,weather", "weather,a,b")
    if name == "drop_last":
        needed["batch_size"] = _one_of(2, 3)
    if (name, value) == ("anchor", "season"):
        needed["season"] = st.integers(min(2, outline.steps), outline.steps)
    return st.fixed_dictionaries(needed)


@st.composite
def further_options(draw, outline, given, names):
    """Draw a value for each of these options, and return those that agree with the ``given`` ones and each other."""
    found, waiting = {}, list(names)
    while waiting:
        name = waiting.pop(0)
        if name in given or name in found or not _suits(name, outline):
            continue
        value = draw(values_of(name, outline))
        more = {name: value} | draw(_needed_by(name, value, outline))
        more = {name: value for name, value in more.items() if name not in given | found}
        if agree(options := given | found | more) and not _are_futile(options, outline):
            found |= more
            waiting += draw(companions_of([name]))
    return found


@st.composite
def companions_of(draw, names):
    return [other for name in names for other in _COMPANIONS.get(name, ()) if draw(st.booleans())]


@st.composite
def option_names(draw, among=DRAWN):
    """Draw a few names under each title of --help, so that the options of a small subject are not rare."""
    titles = {}
    for name in among:
        titles.setdefault(FLAGS[name].group, []).append(name)
    names = []
    for own in titles.values():
        most, chance = 1 + len(own) // 5, one_time_in(3 if len(own) > 1 else 6)
        names += [draw(st.sampled_from(own)) for _ in range(most) if draw(chance)]
    return draw(st.permutations(names))


def columns_named(options):
    """Return the columns ``ON_REQUEST`` that some options name."""
    words = {word for value in options.values() for word in re.split(r"\W+", str(value))}
    return [name for name in ON_REQUEST if name in words]
