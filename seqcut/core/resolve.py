"""From the options that a user gave to a complete set that does not contradict itself."""

import codecs
from collections.abc import Mapping
from typing import Any

from seqcut.core.declare import flags
from seqcut.core.errors import UsageError, quote
from seqcut.core.options import PRESETS, Execution, Options
from seqcut.core.values import normalise

MAX_EPOCHS = 100_000


def resolve(given: Mapping[str, Any]) -> tuple[Options, Execution]:
    """``given`` is normalised. Explicit options outrank the preset, which outranks the defaults."""
    values = {name: given[name] for name in flags(Options) if name in given}
    if preset := given.get("preset"):
        bundle = normalise(PRESETS[preset]) | {"label_len": values.get("steps", 0) // 2}
        if values.get("gaps", "ignore") != "ignore":
            del bundle["duplicates"]
        if _defaults(values)["predict"] == 0:
            del bundle["label_len"]
        values = bundle | values
    options = Options(**_defaults(values))
    _check(options)
    return options, Execution(**{name: given[name] for name in flags(Execution) if name in given})


def _defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(given)
    default = values.setdefault
    mode = default("mode", "random")
    labelled = bool(values.get("label_column") or values.get("label_file"))
    if mode == "rows":
        default("steps", 1)
        # Rows are samples on their own, so their spacing is no concern.
        if default("gaps", "ignore") == "ignore":
            default("duplicates", "keep")
    if "steps" not in values:
        raise UsageError("--steps is required", "say how many rows a window reads, such as --steps 24")
    predict = default("predict", 0 if labelled or mode == "rows" else 1)
    stride = default("stride", values["steps"] if mode in ("random", "sequential") else 1)
    default("eval_stride", stride if mode == "sequential" or not predict else min(stride, predict))
    default("max_fill", values["steps"])
    if mode in ("sliding", "rows"):
        default("offset", 0)
    if mode == "sequential":
        default("shuffle", "none")
    if values.get("gaps") == "fill":
        default("missing", "ffill")
    if labelled and values.get("id"):
        default("split_by", "series")
    return values


def _check(o: Options) -> None:
    sequential, by_date = o.mode == "sequential", isinstance(o.split[0], str)
    conflicts = [
        (o.label_len > o.steps, f"--label-len {o.label_len} is over --steps {o.steps}", "lower --label-len"),
        (o.labelled and o.predict, "with labels, y is the label and nothing is forecast", "drop --predict"),
        (
            o.mode == "rows" and o.length != 1,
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
    try:
        codecs.decode(b"", o.encoding or "utf-8")
        "".encode(o.encoding or "utf-8")
    except (LookupError, TypeError):
        raise UsageError(
            f"there is no encoding {quote(o.encoding)}", "give --encoding a name such as utf-8 or shift_jis"
        ) from None
