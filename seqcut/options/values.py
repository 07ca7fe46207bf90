"""Turning what a user typed for one option into its value."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import use
from seqcut.messages.wording import flag_name, quote, suggestion
from seqcut.options.declare import Flag
from seqcut.options.phrases import WEEKDAYS, condition
from seqcut.options.split import FLAGS
from seqcut.options.table import REST

# What other libraries call some of the options. These names are not accepted, but lead to a suggestion.
_NAMES_IN_OTHER_LIBRARIES = {
    "steps": "window window_size lookback look_back context context_length input_size input_length input_len "
    "input_chunk_length sequence_length history max_encoder_length timesteps",
    "predict": "horizon h forecast forecast_horizon prediction_length output_size output_length output_len "
    "output_chunk_length max_prediction_length",
    "stride": "step step_size hop hop_length shift sequence_stride",
    "anchor": "diff difference differences detrend",
    "batch_size": "batch bs",
    "target": "y targets target_col target_column",
    "time": "date time_col time_column timestamp date_column",
    "id": "series id_col id_column unique_id item_id",
    "known": "future_covariates futr_exog known_covariates",
    "scaler": "normalize normalise scale",
    "split": "test_size train_size val_size ratio",
    "folds": "cv n_splits n_windows",
    "like": "scaler_from",
    "out": "output output_dir outdir",
    "sep": "delimiter separator",
}
OTHER_NAMES = {other: name for name, others in _NAMES_IN_OTHER_LIBRARIES.items() for other in others.split()}
_LARGEST = 2**40
_ALIASES = {flag.alias: name for name, flag in FLAGS.items() if flag.alias}
_OPPOSITES = {flag.opposite: name for name, flag in FLAGS.items() if flag.opposite}
_PATHS = [name for name, flag in FLAGS.items() if flag.metavar in ("FILE", "DIR")]
_SPLIT_HINT = "give --split fractions (0.7,0.1,0.2), row counts (8640,2880,2880) or dates (2020-01-01)"


def normalise(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``given`` options checked and parsed, with aliases and opposites replaced by the main names.

    An option whose value is None counts as not given, and is left out.
    """
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        name = _ALIASES.get(name, name)
        if name not in FLAGS and name not in _OPPOSITES:
            hint = suggestion(OTHER_NAMES.get(name, name), FLAGS) + "seqcut split --help lists the options"
            raise UsageError(f"there is no option {quote(key)}", hint)
        if value is None:
            continue
        if isinstance(value, Iterator):
            value = list(value)
        if name in _PATHS and any(hasattr(each, "columns") for each in (value, *_items(value))):
            raise UsageError(f"{flag_name(name)} takes a path, and no frame", "save the frame, as with to_parquet")
        if name not in _PATHS and re.search("[\ud800-\udfff]", "".join(map(str, _items(value)))):
            raise UsageError(f"{flag_name(name)} holds bytes that are not UTF-8 text", "type it in a UTF-8 terminal")
        if name in _OPPOSITES:
            value = not _value(name, FLAGS[_OPPOSITES[name]], value)
            name = _OPPOSITES[name]
        elif name in _PARSERS:
            value = _PARSERS[name](value)
        else:
            value = _value(name, FLAGS[name], value)
        if values.setdefault(name, value) != value:
            message = f"{flag_name(name)} is given twice with different values, once as {quote(key)}"
            raise UsageError(message, "drop one of them")
    return values


def _value(name: str, flag: Flag, value: Any) -> Any:
    """Return the checked value of an option that has no parser of its own, according to the kind of its flag."""
    if flag.kind == "bool":
        if value not in (True, False):
            raise _refusal(name, value, "as true or false")
        return bool(value)
    if flag.kind == "int":
        return _whole_number(name, flag, value)
    if flag.kind == "choice":
        return _choice(name, flag, value)
    if flag.kind == "text":
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return str(value)
    items = tuple(str(item) for item in _items(value))
    if flag.kind == "texts":
        return items
    return tuple(column for item in items for column in item.split(",") if column)


def _whole_number(name: str, flag: Flag, value: Any) -> int:
    """Return the value as an integer. Refuse a bool, a value that is no integer, and a number out of range."""
    largest = 2**63 if name == "seed" else _LARGEST
    if isinstance(value, bool) or not hasattr(value, "__index__") or not flag.least <= value < largest:
        raise _refusal(name, value, f"a whole number, {flag.least} or more")
    return operator.index(value)


def _choice(name: str, flag: Flag, value: Any) -> str:
    """Return the flag's choice that the value names, in any case. A type such as ``np.float32`` counts as its name."""
    choice = str(getattr(value, "__name__", value)).lower()
    if choice not in flag.choices:
        raise _refusal(name, value, "one of " + ", ".join(flag.choices))
    return choice


def _refusal(name: str, value: Any, expected: str) -> UsageError:
    """Return the error for an invalid value. ``expected`` describes the valid ones."""
    return UsageError(f"{flag_name(name)} cannot be {quote(value)}", f"give {flag_name(name)} {expected}")


def _items(value: Any) -> list[Any]:
    """Return the items of an iterable as a list. A string or any other single value becomes a list of one."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]


def _split(value: Any) -> tuple[Any, ...]:
    """Return ``--split`` as fractions (floats), row counts (integers, and perhaps rest), or moments (ISO text)."""
    parts = [part.strip() for item in _items(value) for part in str(item).split(",")]
    shown = f"--split {','.join(parts)}"
    words = [part.lower() for part in parts]
    if words.count(REST) == 1:
        return _counts_and_rest(words, shown)
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        return _moments(parts, shown)
    if not 1 <= len(numbers) <= 3 or not all(0 <= number < _LARGEST for number in numbers):
        raise UsageError(f"{shown} is not one to three numbers of 0 or more", _SPLIT_HINT)
    numbers += [0.0] * (3 - len(numbers))
    if math.isclose(sum(numbers), 1, abs_tol=1e-6):
        return tuple(numbers)
    if sum(numbers) > 1 and all(part.isdigit() for part in parts):
        return tuple(int(number) for number in numbers)
    raise UsageError(f"the fractions in {shown} sum to {sum(numbers):g}, not 1", _SPLIT_HINT)


def _counts_and_rest(words: list[str], shown: str) -> tuple[Any, ...]:
    """Return the three parts of a ``--split`` such as ``rest,28,28``. ``shown`` is the option as messages quote it."""
    if len(words) > 3 or not all(word == REST or re.fullmatch(r"[0-9]{1,12}", word) for word in words):
        hint = use("give", split="rest,28,28").then("or the like")
        raise UsageError(f"{shown} is not {REST} among one or two row counts", hint)
    parts = [word if word == REST else int(word) for word in words]
    return tuple(parts + [0] * (3 - len(parts)))


def _moments(parts: list[str], shown: str) -> tuple[str, ...]:
    """Return one or two ascending moments as ISO text. A month such as ``2020-01`` means its first day."""
    try:
        moments = [datetime.fromisoformat(f"{p}-01" if re.fullmatch(r"\d{4}-\d\d", p) else p) for p in parts]
        rising = moments == sorted(moments)
    except (ValueError, TypeError):
        raise UsageError(f"{shown} is neither numbers nor ISO timestamps", _SPLIT_HINT) from None
    if len(moments) > 2 or not rising:
        raise UsageError(f"{shown} is not the first moment of val and then of test", _SPLIT_HINT)
    return tuple(moment.isoformat() for moment in moments)


def moment(value: Any, flag: str) -> str:
    """Return the value of a flag that names a moment, as ISO text or as the number of a counter."""
    text = str(value).strip()
    if re.fullmatch(r"[+-]?\d{1,12}(\.\d+)?", text):
        return text
    try:
        return _moments([text], "")[0]
    except UsageError:
        raise UsageError(f"{flag} cannot be {quote(value)}", f"give {flag} a moment such as 2020-01-31T06:00") from None


def _start(value: Any) -> str:
    """Return ``--start`` as an ISO timestamp. Refuse a plain number, and a time that has a zone."""
    text = moment(value, "--start")
    if ":" not in text or datetime.fromisoformat(text).tzinfo:
        raise UsageError(
            f"--start cannot be {quote(value)}", use("give a date with no zone, as in", start="2020-01-31")
        )
    return text


def _size(name: str, value: Any) -> int:
    """Return a size such as ``64MB`` or ``1GiB`` in bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(value).strip().lower())
    if not match or float(match[1]) == 0:
        raise UsageError(f"{flag_name(name)} cannot be {quote(value)}", "give a size such as 64MB or 1GiB")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    base = 1024 if match[3] else 1000
    return max(1, int(float(match[1]) * base**power))


def _share(value: Any) -> float:
    """Return ``--hide`` as a fraction that is at least 0 and less than 1."""
    try:
        share = float(value)
    except (TypeError, ValueError):
        share = math.nan
    if not 0 <= share < 1:
        raise UsageError(f"--hide cannot be {quote(value)}", use("give a share between 0 and 1, as in", hide=0.25))
    return share


def _lengths(name: str, value: Any) -> tuple[int, ...]:
    """Return the numbers of rows that ``--lags`` or ``--rolling`` lists, sorted and each once."""
    parts = [part.strip() for item in _items(value) for part in str(item).split(",")]
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", part) for part in parts):
        raise UsageError(
            f"{flag_name(name)} cannot be {quote(value)}", f"give rows from 1 on, as in {flag_name(name)} 1,2,7"
        )
    return tuple(sorted(set(map(int, parts))))


def _separator(value: Any) -> str:
    """Return ``--sep`` as one character."""
    sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value).lower(), str(value))
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise UsageError(f"--sep cannot be {quote(value)}", "give one ASCII character, tab or space")
    return sep


def _origin(value: Any) -> str:
    """Return ``--origin`` in one spelling: ``end``, or a weekday, a time of day or both."""
    text = str(value).strip().lower()
    if text == "end":
        return text
    refusal = UsageError(
        f"--origin cannot be {quote(value)}", "give a time or a day such as 00:00, Mon or 'Mon 06:00', or end"
    )
    match = re.fullmatch(r"(?:([a-z]{3,9})\b,? *)?(?:([01]?\d|2[0-3]):([0-5]\d)(:[0-5]\d)?)?", text)
    if not text or not match:
        raise refusal
    typed_day, hour, minute, seconds = match.groups(default="")
    parts = []
    if typed_day:
        day = next((day for day in WEEKDAYS if day.lower().startswith(typed_day)), None)
        if day is None:
            raise refusal
        parts.append(day[:3])
    if hour:
        parts.append(f"{int(hour):02}:{minute}{seconds.removesuffix(':00')}")
    return " ".join(parts)


def _split_by(value: Any) -> str:
    """Return ``--split-by`` as one of its three keywords in lower case, or else as the column names that were typed."""
    text = ",".join(map(str, _items(value)))
    return text.lower() if text.lower() in ("time", "each", "series") else text


def _condition(name: str, value: Any) -> str:
    """Return the text of a ``-where`` flag, after checking that it can be parsed."""
    condition(str(value), flag_name(name))
    return str(value)


_PARSERS: dict[str, Callable[[Any], Any]] = {"split": _split, "sep": _separator, "origin": _origin, "start": _start}
_PARSERS |= {"hide": _share, "split_by": _split_by}
_PARSERS |= {name: partial(_size, name) for name in ("shard_size", "part_size")}
_PARSERS |= {name: partial(_condition, name) for name in ("val_where", "test_where", "train_where")}
_PARSERS |= {name: partial(_lengths, name) for name in ("lags", "rolling")}
