"""From the options that a user gave to a complete set that does not contradict itself."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.wording import flag_name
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
# Giving one of these, even at its default, accepts data that is otherwise refused. So a manifest records them too.
_ACCEPTING = ("dtype", "id")
# For new data, giving one of these matters even with the dataset's own value. It overrules the saved settings.
OVERRULING = ("resample", "decimal", "thousands")
OF_FOLDS = ("folds", "fold_step")  # A manifest records these so that recut can place each fold again.
_RULED_BY_ORIGIN = ("stride", "eval_stride", "offset", "jitter")


def resolve(given: Mapping[str, Any]) -> tuple[Options, Execution]:
    """Return the complete options, and how the job runs, from the normalised options that were ``given``.

    An option that was given overrides the preset, which overrides the defaults.
    """
    values = {name: given[name] for name in flags(Options) if name in given}
    if [name.lower() for name in values.get("id", ())] == ["none"]:
        values["id"] = ()
    if preset := given.get("preset"):
        values = _preset_values(preset, values) | values
    _refuse_what_has_no_use(given)
    if given.get("folds") or given.get("val_where") or given.get("test_where"):
        values.setdefault("split", (1.0, 0.0, 0.0))
    options = Options(**defaults(values, as_published=bool(preset)), given=frozenset(given))
    if preset and not (options.predict or options.labelled or options.mode == "rows"):
        options = replace(options, reaches_back=True)
    return checked(options), execution(given)


def _preset_values(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that a preset stands for, without any that would contradict the ``given`` ones."""
    bundle = normalise(PRESETS[preset])
    if given.get("zero_fill"):
        del bundle["gaps"]
    if given.get("gaps", "ignore") != "ignore" or given.get("zero_fill") or given.get("panel"):
        del bundle["duplicates"]
    if defaults(given)["predict"]:
        bundle["label_len"] = given.get("steps", 0) // 2
    return bundle


def _refuse_what_has_no_use(given: Mapping[str, Any]) -> None:
    """Refuse a given option that would have no effect, alone or because of another option."""
    for name in _RULED_BY_ORIGIN:
        if "origin" in given and given.get(name, False) is not False:
            message = f"every epoch holds each window of --origin, so {flag_name(name)} has no use"
            raise UsageError(message, drop(name, "origin"))
    if given.get("hide") == 0:
        raise UsageError("--hide 0 hides nothing", use("give a share between 0 and 1, as in", hide=0.25))
    if given.get("jitter") and "offset" in given:
        raise UsageError("--jitter gives each stretch of rows an offset of its own", drop("offset", "jitter"))


def asked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``given`` options that a manifest records as given, because their values alone would not show it."""
    recorded = {name: given[name] for name in DEPENDENT + _ACCEPTING + OF_FOLDS if name in given}
    return recorded | {name: list(value) for name, value in recorded.items() if isinstance(value, tuple)}


def overruling(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options ``given`` to ``apply``, or beside ``--like``, that a manifest records as given too."""
    return {name: given[name] for name in OVERRULING if name in given}


def for_memory(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of a dataset that is kept in memory, which by default has no shards."""
    for name in ("format", "compress", "shard_size"):
        if name in given and not given.get("shards"):
            raise UsageError(
                f"{flag_name(name)} is for shards, and a dataset in memory has none", "give out=", drop(name)
            )
    return {"shards": False, **given}


def execution(given: Mapping[str, Any]) -> Execution:
    """Return the options among the ``given`` ones that say how the job runs."""
    return Execution(**{name: given[name] for name in flags(Execution) if name in given})


def defaults(given: Mapping[str, Any], as_published: bool = False) -> dict[str, Any]:
    """Return the ``given`` values together with the defaults that depend on them.

    ``as_published`` lays the windows out as the loader that a preset copies does: without jitter, and with val and test
    tiled from their start, as in sequential mode.
    """
    values = dict(given)
    mode = values.setdefault("mode", "random")
    labelled = bool(values.get("label_column") or values.get("label_file"))
    fills_with_zeros = bool(values.get("zero_fill") or Cleaning(agg=values.get("agg", ())).counts)
    if mode == "rows":
        values.setdefault("steps", 1)
    if "steps" not in values:
        raise UsageError("--steps is required", use("say how many rows a window reads, such as", steps=24))
    forecasts_nothing = labelled or mode == "rows" or "hide" in values
    values.setdefault("predict", 0 if forecasts_nothing else 1)
    _add_cleaning_defaults(values, fills_with_zeros)
    _add_tiling_defaults(values, as_published)
    if mode == "sequential":
        values.setdefault("shuffle", "none")
    if labelled and values.get("id") and not values.get("panel"):
        values.setdefault("split_by", "series")
    return values


def _add_cleaning_defaults(values: dict[str, Any], fills_with_zeros: bool) -> None:
    """Add to ``values`` the defaults for gaps, duplicates and missing cells."""
    if fills_with_zeros:
        values.setdefault("gaps", "fill")
    if values["mode"] == "rows":
        # Each row is an independent sample, so the spacing of the rows does not matter.
        values.setdefault("gaps", "ignore")
        if values["gaps"] == "ignore":
            values.setdefault("duplicates", "keep")
            if values.get("missing") == "mean":  # Empty cells that follow one another are no hole, but chance.
                values.setdefault("max_fill", UNLIMITED)
    values.setdefault("max_fill", UNLIMITED if _zeroes_a_target(values) else values["steps"])
    if values.get("gaps") == "fill":
        values.setdefault("missing", "ffill")


def _zeroes_a_target(values: Mapping[str, Any]) -> bool:
    """Return whether absent rows become zeros that are predicted. Other columns then have to last through any hole."""

    def names(option: str) -> set[str]:
        return {name.casefold() for name in values.get(option, ())}

    if Cleaning(agg=values.get("agg", ())).counts:
        return True
    if names("target"):
        return bool(names("zero_fill") & names("target"))
    return bool(names("zero_fill") - names("known") - names("static"))


def _add_tiling_defaults(values: dict[str, Any], as_published: bool) -> None:
    """Add to ``values`` the defaults that say where windows start: the strides, the offset and the jitter."""
    mode = values["mode"]
    if "origin" in values:
        values.update(stride=1, eval_stride=1, offset=0)
    stride = values.setdefault("stride", values["steps"] if mode in ("random", "sequential") else 1)
    if as_published or mode == "sequential":
        values.setdefault("eval_stride", tiling_stride(mode, stride, values["predict"]))
        values.setdefault("eval_from", "start")
    values.setdefault("jitter", mode == "random" and "offset" not in values and not as_published)
    values.setdefault("eval_stride", 0)  # This default depends on the step of the data, and is 0 until that is known.
    scores_every_row = "hide" in values or values.get("label_rule") == "each"
    values.setdefault("eval_from", "both" if scores_every_row else "end")
    if mode in ("sliding", "rows"):
        values.setdefault("offset", 0)


def tiling_stride(mode: str, stride: int, predict: int) -> int:
    """Return the widest default stride of val and test, given the training ``stride``.

    It lays the forecasts end to end, unless sliding training windows lie closer together than that. Lanes, and windows
    that forecast nothing, keep the training stride.
    """
    if mode == "sequential" or not predict:
        return stride
    if mode == "random":
        # The training stride follows --steps here, and a sweep over --steps must test on the same forecasts.
        return predict
    return min(stride, predict)
