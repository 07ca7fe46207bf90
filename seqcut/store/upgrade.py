"""Reading the manifests of earlier releases. No other module knows how they differ from the current format."""

import re
from typing import Any

from seqcut.options import phrases
from seqcut.options.table import UNLIMITED

Json = dict[str, Any]

# The value of an option that a manifest of formats 1 to 4 leaves out. These stay fixed even if the defaults change.
_ABSENT: Json = {
    "agg": [], "ahead": None, "as_of": None, "balance": None, "delay": [], "eval_from": "start",
    "fold_ends_sooner": 0, "fold_of_series": [], "from_path": None, "hide": None, "holes": False, "holidays": None,
    "jitter": False, "join": [], "key": None, "label_rule": "last", "label_type": None, "lead": 0, "log1p": [],
    "min_steps": None, "origin": None, "panel": False, "part_size": None, "reaches_back": False, "rename": [],
    "sheet": None, "snap": False, "start": None, "test_where": None, "train_where": None, "val_where": None,
    "versioned": [], "weight": None, "where": [], "wide": None, "zero_fill": [],
    "lagged": [], "not_na": [], "old_draws": True, "suffix": [],
    "anchor": None, "fixed_span": False, "lags": [], "pivot": None, "rolling": [], "season": None,
}  # fmt: skip


def is_old_format(saved: Json) -> bool:
    """Return whether a manifest is of one of the formats 1 to 4."""
    return saved.get("format_version") in (1, 2, 3, 4)


def upgraded(saved: Json) -> Json:
    """Return the content of a manifest or of an exported recipe, converted to the current format.

    Malformed content is not refused here, but by the caller that checks its types.
    """
    if is_old_format(saved) and isinstance(saved.get("options"), dict):
        saved = _as_format_5(saved)
    return _marked_as_early(_with_offsets(saved))


def _marked_as_early(content: Json) -> Json:
    """Return the content with the setting that keeps the way in which releases up to 0.4.0 matched dates."""
    if content.get("format_version") not in range(1, 6):
        return content
    settings = content["recipe"].get("settings", {}) | {"is_of_an_early_release": True}
    return content | {"recipe": content["recipe"] | {"settings": settings}}


def _with_offsets(content: Json) -> Json:
    """Return the content with the setting ``offsets``, which releases up to 0.4.0 show only in the times of splits."""
    if content.get("format_version") not in range(1, 6) or content["time"]["zone"]:
        return content
    times = (split[end] for split in content["splits"].values() for end in ("first", "last"))
    found = (re.search(r"([+-])(\d\d):(\d\d)$", time) for time in times)
    seconds = [int(f"{match[1]}60") * (60 * int(match[2]) + int(match[3])) for match in found if match]
    if not seconds:
        return content
    settings = {"offsets": [min(seconds), max(seconds)]} | content["recipe"].get("settings", {})
    return content | {"recipe": content["recipe"] | {"settings": settings}}


def _as_format_5(saved: Json) -> Json:
    """Return the content of a manifest of formats 1 to 4, converted to format 5."""
    content = saved | {"options": _ABSENT | saved["options"]}
    if "asked" not in content:
        content["asked"] = _infer_asked(content["options"] | content["requested"])
    # These two options were off unless asked for. Where they were off, a new dataset takes the current default.
    chosen = {name: content["options"][name] for name in ("jitter", "eval_from")}
    content["asked"] = content["asked"] | {name: value for name, value in chosen.items() if value != _ABSENT[name]}
    content["recipe"] = _recipe(content)
    if content.get("table", {}).get("shortest_run", 1) > 1:
        del content["table"]  # The dataset's shorter runs were not stored, so its table is incomplete.
    return content


def _recipe(content: Json) -> Json:
    """Return the recipe, which formats 1 to 4 spread over the options and several other keys."""
    options = content["options"]
    labels = content["columns"]["labels"]
    vocabularies = content["vocabularies"] | ({labels[0]: content["classes"]} if content["classes"] else {})
    targets = options["target"]
    if not targets and not labels and options["mode"] != "rows":  # Nothing was forecast, but a recut may.
        targets = [name for name in options["features"] if name not in options["categorical"]]
    roles = {
        "time": options["time"] if content["columns"]["time"] else [],
        "ids": [*filter(None, [options["group"]]), *options["id"]],
        "features": options["features"],
        "targets": targets,
        "known": options["known"],
        "static": options["static"],
        "labels": labels,
        "coded": list(dict.fromkeys([*options["categorical"], *vocabularies])),
        "integer_label": content["integer_label"],
        "grouped": bool(options["group"]),
        "weight": list(filter(None, [options["weight"]])),
        "logged": options["log1p"],
        "zeroed": options["zero_fill"],
        "delayed": list(map(phrases.delay, options["delay"])),
        "by_window": options["scale_by"] == "window",
    }
    logarithm = [{"kind": "log", "columns": options["log1p"]}] if options["log1p"] else []
    transforms = [
        *logarithm,
        {"kind": "fill", "means": content["fill_values"]},
        {"kind": "codes", "vocabularies": vocabularies},
        {"kind": "scale", "of_series": None},
        {"kind": "marks", "place": options["holidays"], "holidays": content.get("holidays", {})},
    ]
    rest: dict[str, Any] = {"spelling": content.get("spelling"), "trained": content.get("trained"), "ranges": {}}
    return {"roles": roles, "transforms": transforms} | rest


def _infer_asked(options: Json) -> Json:
    """Return the options that the user must have given: those whose values differ from the defaults of the time.

    Release 0.2.0 did not record which options were given.
    """
    steps, mode = options["steps"], options["mode"]
    labelled = bool(options["label_column"] or options["label_file"])
    defaults = _window_defaults(options, steps, mode, labelled) | _table_defaults(options, steps, mode, labelled)
    if options["jitter"]:
        defaults["eval_stride"] = 0  # The default then followed from the data's time step.
    elif options["predict"] and mode != "sequential":
        defaults["eval_stride"] = min(options["stride"], options["predict"])
    return {name: options[name] for name, value in defaults.items() if options[name] != value}


def _window_defaults(options: Json, steps: int, mode: str, labelled: bool) -> Json:
    """Return the defaults that release 0.2.0 had for shaping and ordering windows, given the other options."""
    return {
        "predict": 0 if labelled or mode == "rows" else 1,
        "label_len": 0,
        "stride": steps if mode in ("random", "sequential") and not options["origin"] else 1,
        "eval_stride": options["stride"],
        "offset": 0 if mode in ("sliding", "rows") or options["origin"] else None,
        "shuffle": "none" if mode == "sequential" else "windows",
    }


def _table_defaults(options: Json, steps: int, mode: str, labelled: bool) -> Json:
    """Return the defaults that release 0.2.0 had for cleaning and splitting the table, given the other options."""
    gaps = "ignore" if mode == "rows" else "break"
    return {
        "max_fill": UNLIMITED if options["zero_fill"] else steps,
        "gaps": "fill" if options["zero_fill"] else gaps,
        "missing": "ffill" if options["gaps"] == "fill" else "drop",
        "duplicates": "keep" if mode == "rows" and options["gaps"] == "ignore" else "error",
        "split_by": "series" if labelled and options["id"] else "time",
    }
