"""Reading the manifests of formats 1 to 4. No other module knows how they differ from today's."""

from typing import Any

from seqcut.options import phrases
from seqcut.options.table import UNLIMITED

Json = dict[str, Any]

# What an option's absence meant in those formats. These values are frozen, whatever becomes of the defaults.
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


def is_earlier(saved: Json) -> bool:
    """Return whether a manifest is of one of those formats."""
    return saved.get("format_version") in (1, 2, 3, 4)


def upgraded(saved: Json) -> Json:
    """Return the content of a manifest or of an exported recipe as format 5 has it.

    Content that is malformed is left to be refused by whoever checks its types.
    """
    if not is_earlier(saved) or not isinstance(saved.get("options"), dict):
        return saved
    content = saved | {"options": _ABSENT | saved["options"]}
    if "asked" not in content:
        content["asked"] = _inferred(content["options"] | content["requested"])
    # These two were off unless they were asked for. Where they were off, a new dataset takes today's default.
    chosen = {name: content["options"][name] for name in ("jitter", "eval_from")}
    content["asked"] = content["asked"] | {name: value for name, value in chosen.items() if value != _ABSENT[name]}
    content["recipe"] = _recipe(content)
    if content.get("table", {}).get("shortest_run", 1) > 1:
        del content["table"]  # Its shorter runs were not stored, so its table is not whole.
    return content


def _recipe(content: Json) -> Json:
    """Return the recipe, which those formats spread over the options and several keys."""
    options, labels = content["options"], content["columns"]["labels"]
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
    transforms = [
        *([{"kind": "log", "columns": options["log1p"]}] if options["log1p"] else []),
        {"kind": "fill", "means": content["fill_values"]},
        {"kind": "codes", "vocabularies": vocabularies},
        {"kind": "scale", "of_series": None},
        {"kind": "marks", "place": options["holidays"], "holidays": content.get("holidays", {})},
    ]
    rest: dict[str, Any] = {"spelling": content.get("spelling"), "trained": content.get("trained"), "ranges": {}}
    return {"roles": roles, "transforms": transforms} | rest


def _inferred(options: Json) -> Json:
    """Return what must have been asked of release 0.2.0, which did not say: the values that were no defaults."""
    steps, mode = options["steps"], options["mode"]
    labelled = bool(options["label_column"] or options["label_file"])
    stride = steps if mode in ("random", "sequential") and not options["origin"] else 1
    gaps = "ignore" if mode == "rows" else "break"
    usual = {
        "predict": 0 if labelled or mode == "rows" else 1,
        "label_len": 0,
        "stride": stride,
        "eval_stride": options["stride"],
        "offset": 0 if mode in ("sliding", "rows") or options["origin"] else None,
        "shuffle": "none" if mode == "sequential" else "windows",
        "max_fill": UNLIMITED if options["zero_fill"] else steps,
        "gaps": "fill" if options["zero_fill"] else gaps,
        "missing": "ffill" if options["gaps"] == "fill" else "drop",
        "duplicates": "keep" if mode == "rows" and options["gaps"] == "ignore" else "error",
        "split_by": "series" if labelled and options["id"] else "time",
    }
    if options["jitter"]:
        usual["eval_stride"] = 0  # It was left to the step of the data.
    elif options["predict"] and mode != "sequential":
        usual["eval_stride"] = min(options["stride"], options["predict"])
    return {name: options[name] for name, value in usual.items() if options[name] != value}
