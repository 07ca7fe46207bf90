"""From the options that a user gave to a complete set that does not contradict itself."""

import codecs
from collections.abc import Mapping
from typing import Any

from seqcut.core import phrases
from seqcut.core.declare import flags, spelled
from seqcut.core.errors import UsageError, quote
from seqcut.core.options import PRESETS, SPLITS, UNLIMITED, Execution, Options
from seqcut.core.values import normalise

MAX_EPOCHS = 100_000
_RULED_BY_ORIGIN = ("stride", "eval_stride", "offset", "jitter")


def resolve(given: Mapping[str, Any]) -> tuple[Options, Execution]:
    """``given`` is normalised. Explicit options outrank the preset, which outranks the defaults."""
    values = {name: given[name] for name in flags(Options) if name in given}
    if preset := given.get("preset"):
        bundle = normalise(PRESETS[preset]) | {"label_len": values.get("steps", 0) // 2}
        if values.get("zero_fill"):
            del bundle["gaps"]
        if values.get("gaps", "ignore") != "ignore" or values.get("zero_fill"):
            del bundle["duplicates"]
        if _defaults(values)["predict"] == 0:
            del bundle["label_len"]
        values = bundle | values
    if "origin" in given and (
        ruled := next((name for name in _RULED_BY_ORIGIN if given.get(name, False) is not False), None)
    ):
        raise UsageError(
            f"every epoch holds each window of --origin, so {spelled(ruled)} has no use", f"drop {spelled(ruled)}"
        )
    if given.get("jitter") and "offset" in given:
        raise UsageError("--jitter gives each stretch of rows an offset of its own", "drop --offset or --jitter")
    if given.get("folds") or given.get("val_where") or given.get("test_where"):
        values.setdefault("split", (1.0, 0.0, 0.0))
    return checked(Options(**_defaults(values))), execution(given)


def execution(given: Mapping[str, Any]) -> Execution:
    """The options of ``given`` that say how the job runs."""
    return Execution(**{name: given[name] for name in flags(Execution) if name in given})


def _defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(given)
    default = values.setdefault
    mode = default("mode", "random")
    labelled = bool(values.get("label_column") or values.get("label_file"))
    if values.get("zero_fill"):
        default("gaps", "fill")
    if mode == "rows":
        default("steps", 1)
        # Rows are samples on their own, so their spacing is no concern.
        if default("gaps", "ignore") == "ignore":
            default("duplicates", "keep")
    if "steps" not in values:
        raise UsageError("--steps is required", "say how many rows a window reads, such as --steps 24")
    predict = default("predict", 0 if labelled or mode == "rows" else 1)
    if "origin" in values:
        values |= {"stride": 1, "eval_stride": 1, "offset": 0}
    stride = default("stride", values["steps"] if mode in ("random", "sequential") else 1)
    # Under --jitter it depends on the step, and is 0 until that is known.
    default("eval_stride", 0 if values.get("jitter") else tiling_stride(mode, stride, predict))
    default("max_fill", UNLIMITED if values.get("zero_fill") else values["steps"])
    if mode in ("sliding", "rows"):
        default("offset", 0)
    if mode == "sequential":
        default("shuffle", "none")
    if values.get("gaps") == "fill":
        default("missing", "ffill")
    if labelled and values.get("id"):
        default("split_by", "series")
    return values


def tiling_stride(mode: str, stride: int, predict: int) -> int:
    """The stride at which the forecasts of val and test lie end to end."""
    return stride if mode == "sequential" or not predict else min(stride, predict)


def _experiment_conflicts(o: Options) -> list[tuple[object, str, str]]:
    sequential, by_window = o.mode == "sequential", o.scale_by == "window"
    parts = len(o.split) + 1 if o.by_date else max(number for number, part in enumerate(o.split, 1) if part)
    per_series = {"--min-steps": o.min_steps, "--weight": o.weight}
    lone = next((flag for flag, value in per_series.items() if value), "")
    return [
        (o.jitter and o.mode != "random", f"--jitter is for random mode, not {o.mode}", "drop --jitter or --mode"),
        (o.origin and sequential, "lanes run on without a break, so they cannot keep to --origin", "drop --mode"),
        (o.origin and (o.stride, o.eval_stride) != (1, 1), "--origin keeps all its windows", "drop --eval-stride"),
        (o.window.padding < 0, f"--min-steps {o.min_steps} is over --steps {o.steps}", "lower --min-steps"),
        (o.group and lone, f"{lone} works on single series, and a sample of --group has several", f"drop {lone}"),
        (o.drawn and sequential, "lanes keep to the order of time, so their windows cannot be drawn", "drop --mode"),
        (o.balance and o.weight, "--balance and --weight both set the shares", "drop one of them"),
        (o.balance == "series" and not o.id, "--balance series needs series", "add --id COL"),
        (
            not o.labelled and (o.balance == "class" or o.label_type or o.label_rule != "last"),
            "--balance class, --label-rule and --label-type need labels",
            "add --label-column COL",
        ),
        (by_window and o.mode == "rows", "a single row has no spread to scale by", "drop --scale-by"),
        (by_window and o.scaler_from, "--scale-by window fits each window anew", "drop --scaler-from"),
        (
            parts + len(o.chosen) > len(SPLITS),
            f"--split has {parts} parts, and only train{' and one more are' if len(o.chosen) == 1 else ' is'} left",
            "give --split 0.9,0.1, or drop it" if len(o.chosen) == 1 else "drop --split",
        ),
        (
            "train" not in o.splits and (o.drawn or o.train_where),
            "--balance, --weight and --train-where work on train, which has no rows",
            "give train rows with --split",
        ),
    ]


def checked(o: Options) -> Options:
    """The options, unless they contradict each other."""
    sequential, by_date = o.mode == "sequential", o.by_date
    conflicts = [
        *_experiment_conflicts(o),
        (o.label_len > o.steps, f"--label-len {o.label_len} is over --steps {o.steps}", "lower --label-len"),
        (o.labelled and o.predict, "with labels, y is the label and nothing is forecast", "drop --predict"),
        (
            o.mode == "rows" and o.window.length != 1,
            "--mode rows makes each row one sample",
            "drop --steps and --predict, or choose another --mode",
        ),
        (o.label_len and not o.predict, "--label-len needs rows to forecast", "drop it, or set --predict"),
        (
            o.target and not o.predict,
            "--target names what to forecast, and --predict is 0",
            "use --label-column for a label, or set --predict",
        ),
        (o.label_column and o.label_file, "labels are given twice", "drop --label-column or --label-file"),
        (sequential and o.shuffle != "none", "sequential batches cannot be shuffled", "drop --shuffle"),
        (
            sequential and (o.stride != o.steps or o.eval_stride != o.steps),
            "in sequential mode each window continues the last, so the stride is --steps",
            "drop --stride and --eval-stride",
        ),
        (
            o.shuffle_buffer and o.shuffle == "none",
            "--shuffle-buffer has nothing to shuffle",
            "drop it, or choose --shuffle windows or batches",
        ),
        (
            o.duplicates == "keep" and o.gaps != "ignore",
            "--duplicates keep leaves no regular time axis to find gaps in",
            "add --gaps ignore",
        ),
        (o.group and not o.id, "--group gathers series, and none are named", "add --id COL"),
        (
            o.group and o.duplicates == "keep" and o.mode != "rows",
            "the members of a group are aligned by time, which must not repeat",
            "choose --duplicates first, last or mean",
        ),
        (o.split_by == "series" and not o.id, "--split-by series needs series to deal", "add --id COL"),
        (o.scale_by == "series" and not o.id, "--scale-by series needs series to scale", "add --id COL"),
        (
            by_date and o.split_by == "series",
            "--split-by series deals whole series, so it cannot split at a date",
            "add --split-by time, or give --split fractions",
        ),
        (o.zero_fill and o.gaps != "fill", f"--zero-fill fills gaps, and --gaps is {o.gaps}", "drop --gaps"),
        (o.agg and not o.resample, "--agg says how to combine bins, and there are none", "add --resample STEP"),
        (o.snap and o.resample, "--snap and --resample both put rows on a grid", "drop one of them"),
        (o.wide and o.label_file, "a label file has a label for each row, and --wide changes the rows", "use --join"),
        (o.freq and o.resample, "--resample already sets the step", "drop --freq"),
        (o.decimal not in (None, ".", ","), f"--decimal cannot be {quote(o.decimal)}", 'give "." or ","'),
        (
            o.thousands not in (None, ".", ",", " ", "'", "_", "\xa0", "\u202f", "’"),
            f"--thousands cannot be {quote(o.thousands)}",
            "give a point, a comma, a space or an apostrophe",
        ),
        (o.decimal and o.decimal == o.thousands, "--decimal and --thousands are the same", "change one"),
        (
            o.epochs > MAX_EPOCHS,
            f"--epochs is over the limit of {MAX_EPOCHS:,}",
            "lower --epochs: the loader cuts any epoch that was not written",
        ),
    ]
    for broken, message, hint in conflicts:
        if broken:
            raise UsageError(message, hint)
    for parse, texts in (
        (phrases.renaming, o.rename),
        (phrases.aggregate, o.agg),
        (phrases.path_pattern, [o.from_path]),
    ):
        for text in filter(None, texts):
            parse(text)
    try:
        codecs.getincrementaldecoder(o.encoding or "utf-8")().decode("a,b\n".encode(o.encoding or "utf-8"))
    except (LookupError, TypeError, ValueError):
        raise UsageError(
            f"there is no encoding {quote(o.encoding)}", "give --encoding a name such as utf-8 or shift_jis"
        ) from None
    return o
