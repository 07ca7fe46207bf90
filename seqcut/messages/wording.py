"""Small helpers that put values, names and counts into messages."""

import difflib
import re
import shlex
from collections.abc import Iterable, Sequence


def quote(value: object, limit: int = 60) -> str:
    """Return a value in double quotes, cut short if it is long."""
    text = str(value)
    if len(text) > limit:
        text = text[:limit] + "..."
    return f'"{text}"'


def argument(names: Sequence[str]) -> str:
    """Return column names as one command-line argument: joined with commas, and quoted if necessary."""
    text = ",".join(names)
    if re.fullmatch(r"[\w,.:=-]+", text):
        return text
    return for_the_shell(text)


def for_the_shell(text: str) -> str:
    """Return the whole text in quotes, so that a shell hands it on unchanged."""
    if re.search(r'["$`!\\]', text):  # These keep a meaning inside double quotes.
        return shlex.quote(text)
    return f'"{text}"'


def listing(values: Sequence[object], limit: int = 8) -> str:
    """Return the first few values, quoted, and how many more there are."""
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quote(value) for value in values[:limit]) + more


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as 1 row or 2 rows."""
    if count == 1 or noun.endswith("series"):
        return f"{count:,} {noun}"
    ending = "es" if noun.endswith(("ch", "s")) else "s"
    return f"{count:,} {noun}{ending}"


def size_text(size: float) -> str:
    """Return a number of bytes as people read it, such as 1.5 MB."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            if unit == "B":
                return f"{size:.0f} B"
            return f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return the start of a hint that names the nearest choice, or nothing if none is near."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    if close:
        return f"did you mean {quote(close[0])}? "
    return ""


def flag_name(name: str) -> str:
    """Return an option's name as it is typed on the command line. ``from_`` is ``--from``."""
    return "--" + name.rstrip("_").replace("_", "-")


def visible(text: object) -> str:
    """Return the text with its control characters spelled out."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], str(text))


def number_as_written(value: float) -> str:
    """Return the shortest text that is read back as exactly this number."""
    return repr(value).removesuffix(".0")
