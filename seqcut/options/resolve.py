"""From the options that a user gave to a complete set that does not contradict itself."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.wording import spelled
from seqcut.options.conflicts import checked
from seqcut.options.declare import flags
from seqcut.options.split import PRESETS, Execution, Options
from seqcut.options.table import UNLIMITED, Cleaning
from seqcut.options.values import normalise

# The options whose defaults depend on other options, and the preset, which has such a default for --label-len.
DEPENDENT = (
    "preset", "predict", "label_len", "stride", "eval_stride", "offset", "shuffle", "max_fill", "gaps", "missing",
    "duplicates", "split_by", "jitter", "eval_from",
)  # fmt: skip
_ACCEPTING = ("dtype", "id")  # Giving these accepts what would otherwise be refused, so they are remembered too.
OF_FOLDS = ("folds", "fold_step")  # They are remembered so that recut can place each fold again.
_RULED_BY_ORIGIN = ("stride", "eval_stride", "offset", "jitter")


def resolve(given: Mapping[str, Any]) -> tuple[Options, Execution]:
    """Return the complete options for the normalised ones that were ``given``.

    An option that was given outranks the preset, which outranks the defaults.
    """
    values = {name: given[name] for name in flags(Options) if name in given}
    if [name.lower() for name in values.get("id", ())] == ["none"]:
        values["id"] = ()
    if preset := given.get("preset"):
        values = _of_preset(preset, values) | values
    _refuse_what_has_no_use(given)
    if given.get("folds") or given.get("val_where") or given.get("test_where"):
        values.setdefault("split", (1.0, 0.0, 0.0))
    options = Options(**defaults(values, as_published=bool(preset)), said=frozenset(given))
    if preset and not (options.predict or options.labelled or options.mode == "rows"):
        options = replace(options, reaches_back=True)
    return checked(options), execution(given)


def _of_preset(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that a preset stands for, less those that would contradict the ``given`` ones."""
    bundle = normalise(PRESETS[preset])
    if given.get("zero_fill"):
        del bundle["gaps"]
    if given.get("gaps", "ignore") != "ignore" or given.get("zero_fill") or given.get("panel"):
        del bundle["duplicates"]
    if defaults(given)["predict"]:
        bundle["label_len"] = given.get("steps", 0) // 2
    return bundle


def _refuse_what_has_no_use(given: Mapping[str, Any]) -> None:
    for name in _RULED_BY_ORIGIN if "origin" in given else ():
        if given.get(name, False) is not False:
            message = f"every epoch holds each window of --origin, so {spelled(name)} has no use"
            raise UsageError(message, drop(name, "origin"))
    if given.get("hide") == 0:
        raise UsageError("--hide 0 hides nothing", use("give a share between 0 and 1, as in", hide=0.25))
    if given.get("jitter") and "offset" in given:
        raise UsageError("--jitter gives each stretch of rows an offset of its own", drop("offset", "jitter"))


def asked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the ``given`` options that a manifest could not otherwise tell from their defaults."""
    found = {name: given[name] for name in DEPENDENT + _ACCEPTING + OF_FOLDS if name in given}
    return found | {name: list(value) for name, value in found.items() if isinstance(value, tuple)}


def execution(given: Mapping[str, Any]) -> Execution:
    """Return those of the ``given`` options that say how the job runs."""
    return Execution(**{name: given[name] for name in flags(Execution) if name in given})


def defaults(given: Mapping[str, Any], as_published: bool = False) -> dict[str, Any]:
    """Return the ``given`` values together with the defaults that follow from them.

    A preset's windows lie ``as_published``: end to end from the start, as lanes do.
    """
    values = dict(given)
    default = values.setdefault
    mode = default("mode", "random")
    labelled = bool(values.get("label_column") or values.get("label_file"))
    has_zeros = values.get("zero_fill") or Cleaning(agg=values.get("agg", ())).counts
    if has_zeros:
        default("gaps", "fill")
    if mode == "rows":
        default("steps", 1)
        # Rows are samples on their own, so their spacing is no concern.
        if default("gaps", "ignore") == "ignore":
            default("duplicates", "keep")
    if "steps" not in values:
        raise UsageError("--steps is required", use("say how many rows a window reads, such as", steps=24))
    predict = default("predict", 0 if labelled or mode == "rows" or "hide" in values else 1)
    if "origin" in values:
        values |= {"stride": 1, "eval_stride": 1, "offset": 0}
    stride = default("stride", values["steps"] if mode in ("random", "sequential") else 1)
    if as_published or mode == "sequential":
        default("eval_stride", tiling_stride(mode, stride, predict))
        default("eval_from", "start")
    default("jitter", mode == "random" and "offset" not in values and not as_published)
    default("eval_stride", 0)  # It depends on the step of the data, and is 0 until that is known.
    scores_every_row = "hide" in values or values.get("label_rule") == "each"
    default("eval_from", "both" if scores_every_row else "end")
    default("max_fill", UNLIMITED if has_zeros else values["steps"])
    if mode in ("sliding", "rows"):
        default("offset", 0)
    if mode == "sequential":
        default("shuffle", "none")
    if values.get("gaps") == "fill":
        default("missing", "ffill")
    if labelled and values.get("id") and not values.get("panel"):
        default("split_by", "series")
    return values


def tiling_stride(mode: str, stride: int, predict: int) -> int:
    """Return the widest default stride of val and test: their forecasts lie end to end, or as close as they slide."""
    if mode == "sequential" or not predict:
        return stride
    if mode == "random":  # Its training stride follows --steps, and a sweep over that must keep its forecasts.
        return predict
    return min(stride, predict)
