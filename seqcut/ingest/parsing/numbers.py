"""Numbers as people write them: telling the style from a sample of cells, and converting a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_arrow, to_numpy
from seqcut.options.table import Reading

_MISSING = (
    "NA N/A n/a na NaN nan NAN -nan null NULL Null None none NaT <NA> \\N - -- – — ? . "
    "#N/A #NA #NV #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!"
)
# Statistics offices write : for no value, and let letters such as p (provisional) follow a cell.
STATUS = "status"
_STATUS_LETTERS = "bcdefnprsuz"
_STATUS = rf"(?: [{_STATUS_LETTERS}]{{1,3}}|[*#†]{{1,2}})"  # Others point to a footnote.
_WITH_STATUS = re.compile(rf"(.*\d){_STATUS}")
_NO_VALUE = (":", *(f": {letter}" for letter in _STATUS_LETTERS))
_GROUPING = " '’_"
_SIGN = "[$€£¥%]"
_UNIT = f" ?{_SIGN} ?"
ANY_SIGN, LETTERS = "any", "letters"  # as a unit and as a suffix: whatever goes with a number is dropped
_SIGNS = ((r"[−–]", "-"), (r"^\(([\d.,].*)\)$", r"-\1"), (r"^([\d.,].*)-$", r"-\1"))
_DRESSED = re.compile(r"[$%(]|-$")  # what ASCII has of units and of those signs
_TRUTH = ((r"(?i)^(true|yes)$", "1"), (r"(?i)^(false|no)$", "0"))


MULTIPLIERS = {"k": 3, "K": 3, "M": 6, "B": 9}  # powers of ten
# A unit stands apart from its number, unless it is one that nobody would take for part of a code such as 12A.
_SUFFIXED = re.compile(
    r"(.*[\d.])(?:\s((?:[^\W\d]|°)[\w°/²³]{0,7})|([kKMB]|°[CF]?|[kMG]?Wh?|[km]?g|[kcm]m|km/h|m/s|mph|[hk]Pa|ms|m[lL]|ppm|[kMG]B))"
)


class Kind(IntEnum):
    """What one cell shows of how its column is written."""

    INTEGER = auto()
    UNMARKED = auto()  # 1e3, 1 234
    POINT = auto()  # 1.5, 1,234.5
    COMMA = auto()  # 1,5, 1.234,5
    POINT_OR_THOUSANDS = auto()  # 1.234
    COMMA_OR_THOUSANDS = auto()  # 1,234
    WORD = auto()


def missing_markers(options: Reading) -> tuple[str, ...]:
    """Return the cells that stand for no value."""
    return ("", *_MISSING.split(), *_NO_VALUE, *(marker.strip() for marker in options.na))


def missing_numbers(options: Reading) -> list[float]:
    """Return those of ``--na`` that are numbers, and so match by value."""
    texts = (marker.strip().replace(",", ".") for marker in options.na)
    return [float(text) for text in texts if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)]


@cache
def _pattern(decimal: str, thousands: str) -> str:
    """Return the pattern of a number, in a syntax that Python and Arrow read alike."""
    group, point = f"[{_GROUPING}{thousands}]", f"[{decimal}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+" + (r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else "")
    return rf"(?i)^[+-]?(?:(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf|infinity|nan)$"


_INTEGER, _POINT, _COMMA = (re.compile(p, re.ASCII) for p in (r"^[+-]?\d+$", _pattern(".", ","), _pattern(",", ".")))

_PLAINLY_POINT = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})$")  # by far the commonest cell


def kind(cell: str) -> Kind:
    """Return the kind of one cell."""
    if _PLAINLY_POINT.match(cell):
        return Kind.POINT
    if _INTEGER.match(cell):
        return Kind.INTEGER
    if ":" in cell:  # A column of times is spared the closer look.
        return Kind.WORD
    point, comma = _POINT.match(cell), _COMMA.match(cell)
    if point and comma:
        if "." in cell:
            return Kind.POINT_OR_THOUSANDS
        if "," in cell:
            return Kind.COMMA_OR_THOUSANDS
        return Kind.UNMARKED
    if point or comma:
        return Kind.POINT if point else Kind.COMMA
    if cell.isascii() and not _DRESSED.search(cell):
        return Kind.WORD
    tidy = re.sub(_UNIT, "", unicodedata.normalize("NFKC", cell))
    for pattern, replacement in _SIGNS:
        tidy = re.sub(pattern, replacement, tidy)
    return Kind.WORD if tidy == cell else kind(tidy)


def _without_status(cells: Mapping[str, int]) -> Mapping[str, int] | None:
    """Return the numbers before their status letters, if some have those. One letter after all cells is a unit."""
    flagged = {cell: match[1] for cell in cells if not cell[-1:].isdigit() and (match := _WITH_STATUS.fullmatch(cell))}
    letters = {cell[len(number) :] for cell, number in flagged.items()}
    if not flagged or (len(flagged) == len(cells) > 1 and len(letters) == 1):
        return None
    bare = Counter[str]()
    for cell, count in cells.items():
        bare[flagged.get(cell, cell)] += count
    if any(kind(cell) is Kind.WORD for cell in bare):
        return None
    return bare


def _without_suffix(cells: Mapping[str, int]) -> tuple[str, Mapping[str, int]]:
    """Return the unit that all the cells share, or KMB where some have a multiplier; and the numbers before those."""
    if numbers := _without_status(cells):
        return STATUS, numbers
    bare, suffixes = Counter[str](), set[str]()
    for cell, count in cells.items():
        match = None if cell[-1:].isdigit() else _SUFFIXED.fullmatch(cell)
        if (match and kind(match[1]) is Kind.WORD) or (not match and len(bare) < 3 and kind(cell) is Kind.WORD):
            return "", cells
        bare[match[1] if match else cell] += count
        if not match:
            suffixes.add("")
        else:
            suffixes.add(f" {match[2]}" if match[2] else match[3])
    if suffixes - {""} and suffixes <= {"", *MULTIPLIERS}:
        # Whole numbers that all end in B are seats or rooms.
        if suffixes == {"B"} and all(cell.isdigit() for cell in bare):
            return ("", cells)
        return ("KMB", bare)
    units = {suffix.strip() for suffix in suffixes}
    if len(units) == 1 and len(bare) > 1:
        return (units.pop(), bare)
    return ("", cells)


def _are_multipliers(cells: Iterable[str]) -> bool:
    """Return whether K, M and B are proved to be such: two of them occur, or K stands beside numbers under 1,000."""
    letters = {cell[-1].upper() for cell in cells if cell[-1] in MULTIPLIERS}
    plain = [cell for cell in cells if cell[-1] not in MULTIPLIERS]
    small = bool(plain) and all(re.fullmatch(r"\D*\d{1,3}([.,]\d{1,2})?", cell) for cell in plain)
    return len(letters) > 1 or (letters == {"K"} and small)


def numbered_prefix(cells: Iterable[str]) -> str | None:
    """Return what comes before the number, where all cells are one prefix and a number, as d_1 and d_2 are."""
    prefixes = {match[1] if (match := re.fullmatch(r"(\D*)[0-9]{1,9}", cell)) else None for cell in cells}
    if len(prefixes) == 1:
        return prefixes.pop()
    return None


class CellKinds:
    """What kinds of cell a column holds, from the counts of its cells that are not missing."""

    def __init__(self, cells: Mapping[str, int]) -> None:
        written = cells
        self.suffix, cells = _without_suffix(cells)
        self.kinds: Counter[Kind] = Counter()
        self.example: dict[Kind, str] = {}
        distinct_words = 0
        for cell, count in cells.items():
            found = kind(cell)
            self.kinds[found] += count
            self.example.setdefault(found, cell)
            distinct_words += found is Kind.WORD
        words = self.kinds[Kind.WORD]
        numbers = self.kinds.total() - words
        self.empty = not cells
        # A sensor may be "offline" more often than not; its column still holds numbers.
        self.numeric = numbers > 0 and (numbers >= words or distinct_words < min(3, len(cells) - distinct_words))
        self.integers = self.numeric and numbers == self.kinds[Kind.INTEGER] and not self.suffix
        signed = self.numeric and re.search(_UNIT, "".join(cells)) is not None
        self.unit = ""
        self.doubtful: dict[
            str, str
        ] = {}  # Where what goes with the numbers leaves them in doubt: a cell of each kind.
        if signed:
            signs = {
                "".join(re.findall(_SIGN, cell)): cell for cell in cells if cell != "0" and kind(cell) != Kind.WORD
            }
            self.unit = max(signs, default="")
            self.doubtful = signs if len(signs) > 1 else {}
        if self.suffix == "KMB" and not _are_multipliers(written):
            self.doubtful = {cell[-1] if cell[-1] in MULTIPLIERS else "": cell for cell in written}
        self.truth = bool(cells) and all(any(re.match(p, cell) for p, _ in _TRUTH) for cell in cells)


@dataclass(frozen=True)
class Style:
    """How the numbers of a column are written."""

    decimal: str = "."
    thousands: str = ""  # empty until the file has shown that the other mark groups thousands
    unit: str = ""  # the currency or percent sign that goes with every number
    integers: bool = False  # anything else is a bad cell
    truth: bool = False  # true and false stand for 1 and 0
    suffix: str = ""  # a unit after the numbers, or KMB for multipliers
    prefix: str = ""


def decimal_evidence(tallies: Iterable[CellKinds]) -> str:
    """Return the decimal mark that most cells prove, or nothing."""
    points = commas = 0
    for tally in tallies:
        if tally.numeric:
            points, commas = points + tally.kinds[Kind.POINT], commas + tally.kinds[Kind.COMMA]
    if not points + commas:
        return ""
    return "." if points >= commas else ","


def choose_marks(tally: CellKinds, in_file: str, sep: str, options: Reading) -> tuple[str, str]:
    """Return the decimal and thousands marks: from the flags, else the column's evidence, else the file's."""
    other = {".": ",", ",": "."}
    decimal = options.decimal or other.get(options.thousands or "") or decimal_evidence([tally]) or in_file
    if not decimal and sep == "," and tally.kinds[Kind.COMMA_OR_THOUSANDS] and tally.kinds[Kind.INTEGER]:
        decimal = "."  # 987 beside "1,234"
    if decimal:
        return decimal, other[decimal]
    # Files use semicolons because their numbers use commas.
    return "," if sep == ";" else ".", ""


def without_missing(cells: Any, markers: Iterable[str]) -> Any:
    """Trimmed, with null for each missing marker."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, strings(markers)), pa.nulls(len(cells), cells.type), cells)


def shapes(cells: Any) -> Counter[str]:
    """Return counts of the cells with their digits levelled, which keeps their kind and leaves few distinct ones."""
    cells = pc.replace_substring_regex(cells.drop_null(), r"^([+-]?)0", "\\1\x01")
    cells = pc.replace_substring(pc.replace_substring_regex(cells, r"\d", "1"), "\x01", "0")
    counts = pc.value_counts(cells)
    return Counter(dict(zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True)))


def convert(cells: Any, style: Style) -> tuple[Array, Array]:
    """Return text that has been through ``without_missing`` as float64, and which cells are no numbers."""
    if style.decimal == "." and not (style.integers or style.unit):
        try:
            return to_numpy(cells.cast(pa.float64()), np.nan), np.zeros(len(cells), bool)
        except pa.ArrowInvalid:
            pass
    if style.suffix == "KMB":
        ends = pc.index_in(pc.utf8_slice_codeunits(cells, -1), strings(MULTIPLIERS))
        values, bad = convert(pc.replace_substring_regex(cells, r"([\d.])[kKMB]$", r"\1"), replace(style, suffix=""))
        powers = np.array([*MULTIPLIERS.values(), 0])[to_numpy(ends, -1)]
        # Rounding undoes the error of the product: 1.1M is 1100000 exactly.
        return np.where(powers > 0, np.round(values * 10.0**powers, 4), values), bad
    if style.suffix == LETTERS:
        return convert(pc.replace_substring_regex(cells, r"([\d.])[kKMB]$", r"\1"), replace(style, suffix=""))
    if style.suffix == STATUS:
        return convert(pc.replace_substring_regex(cells, f"{_STATUS}$", ""), replace(style, suffix=""))
    if style.suffix or style.prefix:
        if style.prefix:
            ends = rf"^\Q{style.prefix}\E"
        else:
            ends = rf"\s?\Q{style.suffix}\E$"
        return convert(pc.replace_substring_regex(cells, ends, ""), replace(style, suffix="", prefix=""))
    cells = pc.utf8_normalize(cells, "NFKC")
    unsigned = np.zeros(len(cells), bool)
    if style.unit:
        sign = _SIGN if style.unit == ANY_SIGN else f"[{style.unit}]"
        if style.unit != ANY_SIGN:
            unsigned = ~to_numpy(pc.match_substring_regex(cells, f"{sign}|^0$"), True)
        cells = pc.replace_substring_regex(cells, f" ?{sign} ?", "")
    for pattern, replacement in _SIGNS + _TRUTH if style.truth else _SIGNS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    if style.integers:
        syntax, cells = _INTEGER.pattern, pc.replace_substring_regex(cells, r"\.(0|00|0000+)$", "")
    else:
        syntax = _pattern(style.decimal, style.thousands)
    good = to_numpy(pc.match_substring_regex(cells, syntax), True) & ~unsigned
    cells = pc.if_else(to_arrow(good), cells, pa.nulls(len(cells), cells.type))
    cells = pc.replace_substring_regex(cells, rf"[{_GROUPING}{style.thousands}]|^\+", "")
    return to_numpy(pc.replace_substring(cells, style.decimal, ".").cast(pa.float64()), np.nan), ~good
