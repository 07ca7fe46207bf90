"""Refusing combinations of options that contradict each other.

Each subject has a function that yields its refusals, and ``checked`` raises the first one.
"""

import codecs
from collections.abc import Iterator

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import LABEL_CHANGES, Advice, add, choose, drop, lower, use
from seqcut.messages.wording import flag_name, quote
from seqcut.options import phrases
from seqcut.options.split import Options
from seqcut.options.table import SPLITS
from seqcut.windows.array_specs import why_no_table

MAX_EPOCHS = 100_000
_THOUSANDS_MARKS = (".", ",", " ", "'", "_", "\xa0", "\u202f", "’")


def checked(options: Options) -> Options:
    """Return the options unchanged, or raise a ``UsageError`` for the first contradiction or malformed phrase."""
    for subject in (
        _geometry,
        _modes,
        _sequential_mode,
        _sampling,
        _labels,
        _hiding,
        _groups,
        _panel,
        _splits,
        _scaling,
        _trees,
        _point_in_time,
        _gaps,
        _pivot,
        _time_grid,
        _reading,
    ):
        for refusal in subject(options):
            raise refusal
    _parse_phrases(options)
    return options


def _times_repeat(options: Options) -> bool:
    """Return whether several rows of a series may share a time after cleaning. After ``--resample`` none do."""
    return options.duplicates == "keep" and not options.resample


def _geometry(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern the sizes of a window's parts."""
    if options.window.padding < 0:
        message = f"--min-steps {options.min_steps} is over --steps {options.steps}"
        yield UsageError(message, lower("min_steps"))
    if options.label_len > options.steps:
        yield UsageError(f"--label-len {options.label_len} is over --steps {options.steps}", lower("label_len"))
    if options.labelled and options.predict:
        yield UsageError("with labels, y is the label and nothing is forecast", drop("predict"))
    if options.mode == "rows" and options.steps != 1:
        message = "--mode rows makes each row one sample, so it takes no --steps"
        yield UsageError(message, drop("steps"), use("choose another", "mode"))
    if options.mode == "rows" and options.predict:
        message = "--mode rows makes each row one sample, with no later row to forecast"
        yield UsageError(message, drop("predict"), use("choose another", "mode"))
    if options.label_len and not options.predict:
        yield UsageError("--label-len needs rows to forecast", drop("label_len"), _to_forecast(options))
    if options.lead and not options.predict:
        yield UsageError("--lead needs rows to forecast", drop("lead"), _to_forecast(options))
    if options.target and not options.predict:
        message = "--target names what to forecast, and --predict is 0"
        yield UsageError(message, use("use", "label_column").then("for a label"), use("set", "predict"))


def _modes(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--jitter``, ``--origin``, ``--shuffle-buffer`` and ``--epochs``."""
    if options.jitter and options.mode != "random":
        yield UsageError(f"--jitter is for random mode, not {options.mode}", drop("jitter", "mode"))
    if options.origin and (options.stride, options.eval_stride) != (1, 1):
        yield UsageError("--origin keeps all its windows", drop("eval_stride", "origin"))
    if options.shuffle_buffer and options.shuffle == "none":
        message = "--shuffle-buffer has nothing to shuffle"
        yield UsageError(message, drop("shuffle_buffer"), choose("shuffle", "windows", "batches"))
    if options.epochs > MAX_EPOCHS:
        message = f"--epochs is over the limit of {MAX_EPOCHS:,}"
        yield UsageError(message, lower("epochs").then("(the loader cuts any epoch that was not written)"))


def _sequential_mode(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--mode sequential``."""
    if options.mode != "sequential":
        return
    if options.origin:
        yield UsageError("lanes run on without a break, so they cannot keep to --origin", drop("mode", "origin"))
    if options.balance or options.weight:
        message = "lanes keep to the order of time, so their windows cannot be drawn"
        yield UsageError(message, drop("mode", "balance" if options.balance else "weight"))
    if options.shuffle != "none":
        yield UsageError("sequential batches cannot be shuffled", drop("shuffle", "mode"))
    for name in ("stride", "eval_stride"):
        if getattr(options, name) != options.steps:
            message = "in sequential mode each window continues the last, so the stride is --steps"
            yield UsageError(message, drop(name, "mode"))


def _sampling(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern the options that choose or weight training windows."""
    if options.balance and options.weight:
        yield UsageError("--balance and --weight both set the shares", drop("balance", "weight"))
    if "train" not in options.splits and (options.balance or options.weight or options.train_where):
        message = "--balance, --weight and --train-where work on train, which has no rows"
        yield UsageError(message, use("give train rows with", "split"))


def _labels(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern labels."""
    about_labels = options.balance == "class" or options.label_type or options.label_rule != "last"
    if about_labels and not options.labelled:
        yield UsageError("--balance class, --label-rule and --label-type need labels", add(label_column="COL"))
    if options.label_column and options.label_file:
        yield UsageError("labels are given twice", drop("label_column", "label_file"))
    if options.label_rule == "each":
        if options.mode == "rows" or options.balance == "class":
            name = "mode" if options.mode == "rows" else "balance"
            message = (
                f"{flag_name(name)} {getattr(options, name)} needs one label for a window, and each row has its own"
            )
            yield UsageError(message, drop(name, "label_rule"))
        if options.label_type == "number":
            yield UsageError(
                "--label-rule each gives every row a class, not a number", drop("label_type", "label_rule")
            )
    if options.wide and options.label_file:
        message = "a label file has a label for each row, and --wide changes the rows"
        yield UsageError(message, use("use", "join"))


def _hiding(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--hide``."""
    if options.hide is None:
        return
    if options.predict:
        yield UsageError("with --hide, y is the window itself and nothing is forecast", drop("predict", "hide"))
    if options.labelled:
        yield UsageError("with --hide, y is the window itself and cannot be a label", drop("hide"), "drop the labels")
    if options.mode == "rows":
        yield UsageError("--hide works on windows, and --mode rows has none", drop("mode", "hide"))
    if options.scale_by == "window":
        yield UsageError("--scale-by window would scale each window by cells that are hidden", drop("scale_by", "hide"))


def _panel(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--panel``."""
    if not options.panel:
        return
    if options.splits_whole_series:
        yield UsageError(
            "--panel keeps all series side by side, so --split-by cannot part them", drop("split_by", "panel")
        )
    for name in ("group", "weight", "balance", "train_where"):
        if getattr(options, name):
            message = f"--panel does not take {flag_name(name)}: a window of a panel holds every series"
            yield UsageError(message, drop(name, "panel"))
    for name, value, holds in (
        ("mode", "rows", options.mode == "rows"),
        ("duplicates", "keep", _times_repeat(options)),
    ):
        if holds:
            message = f"--panel keeps all series side by side in time, so it does not take {flag_name(name)} {value}"
            yield UsageError(message, use("choose another", name), drop("panel"))


def _groups(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--group``."""
    if not options.group:
        return
    if not options.id:
        yield UsageError("--group gathers series, and none are named", add(id="COL"))
    for name in ("min_steps", "weight"):
        if getattr(options, name):
            yield UsageError(
                f"{flag_name(name)} works on single series, and a sample of --group has several", drop(name)
            )
    if _times_repeat(options) and options.mode != "rows":
        message = "the members of a group are aligned by time, which must not repeat"
        yield UsageError(message, choose("duplicates", "first", "last", "mean"))


def _splits(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--split`` and ``--split-by``."""
    if options.by_date:
        parts = len(options.split) + 1
    else:
        parts = max(number for number, part in enumerate(options.split, 1) if part)
    left = len(SPLITS) - len(options.chosen)
    if parts > left == 2:
        message = f"--split has {parts} parts, and only train and one more are left"
        yield UsageError(message, use("give", split="0.9,0.1"), drop("split"))
    if parts > left == 1:
        yield UsageError(f"--split has {parts} parts, and only train is left", drop("split"))
    if options.splits_whole_series and options.by_date:
        message = "--split-by series puts whole series in each split, so it cannot split at a date"
        yield UsageError(message, use("give", "split").then("fractions"), add(split_by="time").when(LABEL_CHANGES))


def _scaling(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--scale-by``."""
    if options.scale_by == "window" and options.mode == "rows":
        yield UsageError("a single row has no spread to scale by", drop("scale_by"))


def _trees(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--lags``, ``--rolling``, ``--anchor`` and ``--format table``."""
    reaches = {"lags": max(options.lags, default=0), "rolling": max(options.rolling, default=0)}
    if options.anchor == "season":
        reaches["season"] = options.season or 0
    for name, rows in reaches.items():
        if rows > options.steps:
            message = f"{flag_name(name)} {rows} reaches further back than --steps {options.steps}"
            # Without --season, the step's own season would reach as far.
            yield UsageError(
                message, use("give", steps=rows), lower(name), drop("anchor" if name == "season" else name)
            )
    if options.anchor and not options.predict:
        yield UsageError("--anchor needs rows to forecast", drop("anchor"), use("set", "predict"))
    if options.format == "table" and why_no_table(options.layout, options.task):
        yield UsageError(
            f"--format table is not possible: {why_no_table(options.layout, options.task)}", drop("format")
        )
    if options.format == "table" and options.epochs > 1:
        yield UsageError("--format table writes one table for each split, and no epochs", drop("epochs", "format"))


def _point_in_time(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--delay``, ``--as-of`` and ``--ahead``."""
    for text in options.delay:
        _, rows = phrases.delay(text)
        if not 0 < rows < options.steps:
            if rows:
                message = f"--delay {text} leaves no input that is known"
            else:
                message = f"--delay {text} delays nothing"
            yield UsageError(message, f"give a delay from 1 to less than --steps, which is {options.steps}")
    if options.delay and options.group:
        yield UsageError("--delay works on single series, and a sample of --group has several", drop("delay", "group"))
    if options.as_of and options.mode == "rows":
        yield UsageError("--as-of looks back from a window's moment, and --mode rows has none", drop("mode", "as_of"))
    if options.ahead and not options.as_of:
        yield UsageError("--ahead counts from the time of issue, and no column gives that", add(as_of="COL"))


def _gaps(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern the options that need a particular ``--gaps``."""
    if _times_repeat(options) and options.gaps != "ignore":
        yield UsageError("--duplicates keep leaves no regular time axis to find gaps in", add(gaps="ignore"))
    if options.zero_fill and options.gaps != "fill":
        yield UsageError(f"--zero-fill fills gaps, and --gaps is {options.gaps}", drop("gaps"))
    if options.counts and not options.resample:
        yield UsageError("--agg count needs bins to count in", add(resample="STEP"))
    if options.counts and options.gaps != "fill":
        yield UsageError(f"--agg count makes an empty bin 0, and --gaps is {options.gaps}", drop("gaps"))


def _pivot(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern ``--pivot``."""
    if not options.pivot:
        return
    if options.wide:
        other, fix = "wide", drop("wide")
    elif options.label_file:
        other, fix = "label_file", drop("label_file")
    elif _times_repeat(options):
        other, fix = "duplicates", add(duplicates="error")
    else:
        return
    message = f"--pivot makes one row of those that share a time, which {flag_name(other)} does not allow here"
    yield UsageError(message, fix)


def _time_grid(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern the options that put rows on a regular grid of times."""
    if options.agg and not (options.resample or options.join):
        yield UsageError("--agg says how to combine bins, and there are none", add(resample="STEP"))
    if options.snap and options.resample:
        yield UsageError("--snap and --resample both put rows on a grid", drop("snap", "resample"))
    if options.start and not options.freq:
        yield UsageError("--start gives the first row a time, and the others need a step", add(freq="STEP"))
    if options.start and (options.tz or options.snap):
        yield UsageError("--start makes times that have no zone and lie on a grid", drop("tz", "snap"))
    if options.freq and options.resample:
        yield UsageError("--resample already sets the step", drop("freq"))


def _reading(options: Options) -> Iterator[UsageError]:
    """Yield the refusals that concern number formats, ``--not-na`` and the encoding."""
    if options.decimal not in (None, ".", ","):
        yield UsageError(f"--decimal cannot be {quote(options.decimal)}", 'give "." or ","')
    if options.thousands not in (None, *_THOUSANDS_MARKS):
        hint = "give a point, a comma, a space or an apostrophe"
        yield UsageError(f"--thousands cannot be {quote(options.thousands)}", hint)
    if options.decimal and options.decimal == options.thousands:
        yield UsageError("--decimal and --thousands are the same", use("change", "decimal", "thousands"))
    for text in (text for text in options.not_na if text != "all"):
        try:
            float(text.replace(",", "."))
        except ValueError:
            yield UsageError(f"--not-na cannot be {quote(text)}", "give it a number, such as -999, or all")
    encoding = options.encoding or "utf-8"
    try:
        codecs.getincrementaldecoder(encoding)().decode("a,b\n".encode(encoding))
    except (LookupError, TypeError, ValueError):
        fix = use("give", "encoding").then("a name such as utf-8 or shift_jis")
        yield UsageError(f"there is no encoding {quote(encoding)}", fix)


def _parse_phrases(options: Options) -> None:
    """Refuse a malformed phrase early, before any file is read."""
    for text in options.rename:
        phrases.renaming(text)
    for text in options.agg:
        phrases.aggregate(text)
    for text in options.suffix:
        phrases.suffix(text)
    phrases.pivot(options.pivot)
    if options.from_path:
        phrases.path_pattern(options.from_path)


def table_option(name: str, change: str = "") -> UsageError:
    """Return the refusal of an option that ``recut`` cannot change, since it decides what the table holds."""
    option = f"{flag_name(name)} {change}".strip()
    return UsageError(
        f"recut keeps the cleaned table, so it cannot change {option}",
        f"run seqcut split --like DIR {flag_name(name)} ... on the input",
    )


def _to_forecast(options: Options) -> Advice:
    """Return the hint to forecast some rows, or none beside a label."""
    return "" if options.labelled else use("set", "predict")
