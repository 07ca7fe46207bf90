"""Numbers as people write them: detecting their style from a sample of cells, and converting a column."""

import itertools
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
from seqcut.ingest.parsing import units
from seqcut.options.table import Reading

_MISSING = (
    "NA N/A n/a na NaN nan NAN -nan null NULL Null None none NaT <NA> \\N - -- – — ? . "
    "#N/A #NA #NV #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!"
)
# Statistics offices write ":" for no value, and put status letters such as p (provisional) after a number.
STATUS = "status"
_STATUS_LETTERS = "bcdefnprsuz"
_STATUS_PATTERN = rf"(?: [{_STATUS_LETTERS}]{{1,3}}|[*#†]{{1,2}})"  # The signs *, # and † point to a footnote.
_WITH_STATUS = re.compile(rf"(.*\d){_STATUS_PATTERN}")
_NO_VALUE = (":", *(f": {letter}" for letter in _STATUS_LETTERS))
_OTHER_MARK = {".": ",", ",": "."}
_GROUPING = " '’_"
_SIGN = "[$€£¥%]"
_UNIT = f" ?{_SIGN} ?"
ANY_SIGN = "any"  # as Style.unit: any currency or percent sign is dropped
LETTERS = "letters"  # as Style.suffix: k, K, M or B after a number is dropped, and does not multiply
MIXED = "mixed"  # as CellKinds.suffix: the numbers have several units, such as kg and g
NO_UNITS = ("", "KMB", LETTERS, STATUS, ANY_SIGN)  # the values of Style.unit and Style.suffix that name no unit
# Patterns and replacements that rewrite a typographic minus, (5) and 5- with a leading "-".
_NEGATIVE_FORMS = ((r"[−–]", "-"), (r"^\(([\d.,].*)\)$", r"-\1"), (r"^([\d.,].*)-$", r"-\1"))
_ASCII_DECORATION = re.compile(r"[$%(]|-$")  # the ASCII characters that may be a unit or a negative form
_TRUTH = ((r"(?i)^(true|yes)$", "1"), (r"(?i)^(false|no)$", "0"))


MULTIPLIERS = {"k": 3, "K": 3, "M": 6, "B": 9}  # powers of ten
# A unit must follow a space, unless it is a well-known one that nobody would take for part of a code such as 12A.
_SUFFIXED = re.compile(
    r"(.*[\d.])(?:\s((?:[^\W\d]|°)[\w°/²³]{0,7})|([kKMB]|°[CF]?|[kMG]?Wh?|[km]?g|[kcm]m|km/h|m/s|mph|[hk]Pa|ms|m[lL]|ppm|[kMG]B))"
)


class Kind(IntEnum):
    """The form of one cell: a kind of number, by its decimal or thousands mark, or a word."""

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
    """Return the ``--na`` markers that are numbers. These match a cell by its value, however it is written."""
    texts = (marker.strip().replace(",", ".") for marker in options.na)
    return [float(text) for text in texts if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)]


@cache
def _pattern(decimal: str, thousands: str) -> str:
    """Return the regular expression for a number with these marks, in a syntax that both Python and Arrow accept."""
    group = f"[{_GROUPING}{thousands}]"
    point = f"[{decimal}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    if thousands == ",":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian grouping, as in 12,34,567
    return rf"(?i)^[+-]?(?:(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf|infinity|nan)$"


_INTEGER = re.compile(r"^[+-]?\d+$", re.ASCII)
_POINT = re.compile(_pattern(".", ","), re.ASCII)
_COMMA = re.compile(_pattern(",", "."), re.ASCII)

_PLAINLY_POINT = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})$")  # by far the commonest cell


def kind(cell: str) -> Kind:
    """Return the kind of one cell."""
    if _PLAINLY_POINT.match(cell):
        return Kind.POINT
    if _INTEGER.match(cell):
        return Kind.INTEGER
    if ":" in cell:  # Times skip the slower patterns below.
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
    if cell.isascii() and not _ASCII_DECORATION.search(cell):
        return Kind.WORD
    tidy = re.sub(_UNIT, "", unicodedata.normalize("NFKC", cell))
    for pattern, replacement in _NEGATIVE_FORMS:
        tidy = re.sub(pattern, replacement, tidy)
    return Kind.WORD if tidy == cell else kind(tidy)


def _without_status(cells: Mapping[str, int]) -> Mapping[str, int] | None:
    """Return the counts of the cells without their status letters, or None if these are not numbers with a status.

    If there are several cells and all end in the same letters, the letters are a unit and not a status.
    """
    flagged = {}
    for cell in cells:
        match = None if cell[-1:].isdigit() else _WITH_STATUS.fullmatch(cell)
        if match:
            flagged[cell] = match[1]
    letters = {cell[len(number) :] for cell, number in flagged.items()}
    is_unit = len(flagged) == len(cells) > 1 and len(letters) == 1
    if not flagged or is_unit:
        return None
    bare = Counter[str]()
    for cell, count in cells.items():
        bare[flagged.get(cell, cell)] += count
    if any(kind(cell) is Kind.WORD for cell in bare):
        return None
    return bare


def _split_suffixes(cells: Mapping[str, int]) -> tuple[set[str], Counter[str]] | None:
    """Return the suffixes that occur in the cells, and the counts of the cells without their suffixes.

    A cell that has no suffix adds "" to the set, and a suffix that follows a space keeps a leading space. The result is
    None if a word precedes a suffix, or if a word is among the first few cells.
    """
    suffixes = set[str]()
    bare = Counter[str]()
    for cell, count in cells.items():
        match = None if cell[-1:].isdigit() else _SUFFIXED.fullmatch(cell)
        if match:
            if kind(match[1]) is Kind.WORD:
                return None
            bare[match[1]] += count
            suffixes.add(f" {match[2]}" if match[2] else match[3])
        else:
            if len(bare) < 3 and kind(cell) is Kind.WORD:
                return None
            bare[cell] += count
            suffixes.add("")
    return suffixes, bare


def _without_suffix(cells: Mapping[str, int]) -> tuple[str, Mapping[str, int]]:
    """Return the suffix of a column, and the counts of its cells without that suffix.

    The suffix is ``STATUS`` if some cells have status letters, "KMB" if some have a multiplier, the unit that all cells
    share, or "" if there is none.
    """
    if numbers := _without_status(cells):
        return STATUS, numbers
    split = _split_suffixes(cells)
    if split is None:
        return "", cells
    suffixes, bare = split
    if suffixes - {""} and suffixes <= {"", *MULTIPLIERS}:
        # Whole numbers that all end in B are seats or rooms.
        if suffixes == {"B"} and all(cell.isdigit() for cell in bare):
            return "", cells
        return "KMB", bare
    shared = {suffix.strip() for suffix in suffixes}
    if len(shared) == 1 and len(bare) > 1:
        return shared.pop(), bare
    return "", cells


def _without_known_units(cells: Mapping[str, int]) -> tuple[dict[str, str], Mapping[str, int]]:
    """Return an example cell for each unit such as kg and g, and the counts of the cells without those units.

    There are no examples unless nine in ten of the cells are 0, or have a unit that measures the same thing.
    """
    first = next(filter(None, map(units.split, itertools.islice(cells, 3))), None)
    if not first:
        return {}, cells
    related = units.related_to(first[1])
    examples: dict[str, str] = {}
    bare = Counter[str]()
    others = 0
    for cell, count in cells.items():
        number, unit = units.split(cell) or (cell, "")
        if unit in related:
            examples.setdefault(unit, cell)
            bare[number] += count
        else:
            bare[cell] += count
            others += count * (cell != "0")
    return (examples, bare) if 10 * others <= bare.total() else ({}, cells)


def _are_multipliers(cells: Iterable[str]) -> bool:
    """Return whether K, M and B surely multiply: two of them occur, or K does and all plain numbers are below 1,000."""
    letters = {cell[-1].upper() for cell in cells if cell[-1] in MULTIPLIERS}
    plain = [cell for cell in cells if cell[-1] not in MULTIPLIERS]
    small = bool(plain) and all(re.fullmatch(r"\D*\d{1,3}([.,]\d{1,2})?", cell) for cell in plain)
    return len(letters) > 1 or (letters == {"K"} and small)


def numbered_prefix(cells: Iterable[str]) -> str | None:
    """Return the prefix if every cell is the same prefix and a number, such as d_1 and d_2. Otherwise return None."""
    matches = (re.fullmatch(r"(\D*)[0-9]{1,9}", cell) for cell in cells)
    prefixes = {match[1] if match else None for match in matches}
    if len(prefixes) == 1:
        return prefixes.pop()
    return None


def _examples_by_sign(cells: Mapping[str, int]) -> dict[str, str]:
    """Return an example number for each currency or percent sign, or an empty dict if no cell has a sign.

    Numbers without a sign are listed under "". A bare 0 is ignored, since it needs no unit.
    """
    if not re.search(_UNIT, "".join(cells)):
        return {}
    return {"".join(re.findall(_SIGN, cell)): cell for cell in cells if cell != "0" and kind(cell) != Kind.WORD}


def _is_boolean(cell: str) -> bool:
    """Return whether a cell is true, false, yes or no, in any case."""
    return any(re.match(pattern, cell) for pattern, _ in _TRUTH)


class CellKinds:
    """A tally of the kinds of cell in a column. ``cells`` maps each cell that is not missing to its count."""

    def __init__(self, cells: Mapping[str, int]) -> None:
        written = cells
        self.suffix, cells = _without_suffix(cells)
        self.units, without_units = _without_known_units(written)  # an example cell for each unit
        if len(self.units) > 1:
            self.suffix, cells = MIXED, without_units
        self.kinds: Counter[Kind] = Counter()
        self.example: dict[Kind, str] = {}
        distinct_words = 0
        for cell, count in cells.items():
            cell_kind = kind(cell)
            self.kinds[cell_kind] += count
            self.example.setdefault(cell_kind, cell)
            if cell_kind is Kind.WORD:
                distinct_words += 1
        words = self.kinds[Kind.WORD]
        numbers = self.kinds.total() - words
        self.empty = not cells
        # A sensor may be "offline" more often than not; its column still holds numbers.
        self.numeric = numbers > 0 and (numbers >= words or distinct_words < min(3, len(cells) - distinct_words))
        self.integers = self.numeric and numbers == self.kinds[Kind.INTEGER] and not self.suffix
        signs = _examples_by_sign(cells) if self.numeric else {}
        self.unit = max(signs, default="")
        # If the signs differ or the letters may not be multipliers: an example cell for each sign or letter.
        self.doubtful: dict[str, str] = signs if len(signs) > 1 else {}
        if self.suffix == "KMB" and not _are_multipliers(written):
            self.doubtful = {cell[-1] if cell[-1] in MULTIPLIERS else "": cell for cell in written}
        if self.suffix == MIXED:
            self.doubtful = self.units
        self.truth = bool(cells) and all(map(_is_boolean, cells))


@dataclass(frozen=True)
class Style:
    """How the numbers of a column are written."""

    decimal: str = "."
    thousands: str = ""  # empty until the file has shown that the other mark groups thousands
    unit: str = ""  # the currency or percent sign that goes with every number
    integers: bool = False  # whether only whole numbers are allowed
    truth: bool = False  # true and false stand for 1 and 0
    suffix: str = ""  # a unit after the numbers, "KMB" for multipliers, LETTERS or STATUS
    converts: bool = False  # whether ``suffix`` is a base unit, into which related units are converted
    prefix: str = ""  # text before every number, as in d_1 and d_2


def decimal_evidence(tallies: Iterable[CellKinds]) -> str:
    """Return the decimal mark of most unambiguous cells in the number columns, or "" if there is no such cell."""
    points = commas = 0
    for tally in tallies:
        if tally.numeric:
            points += tally.kinds[Kind.POINT]
            commas += tally.kinds[Kind.COMMA]
    if not points + commas:
        return ""
    return "." if points >= commas else ","


def choose_marks(tally: CellKinds, file_decimal: str, sep: str, options: Reading) -> tuple[str, str]:
    """Return the decimal and thousands marks: from the options, else from the column's cells, else from the file's.

    ``file_decimal`` is the ``decimal_evidence`` of the whole file, and ``sep`` is the file's field separator.
    """
    decimal = stated_decimal(options) or decimal_evidence([tally]) or file_decimal
    if not decimal and sep == "," and tally.kinds[Kind.COMMA_OR_THOUSANDS] and tally.kinds[Kind.INTEGER]:
        decimal = "."  # 987 beside "1,234"
    if decimal:
        return decimal, _OTHER_MARK[decimal]
    return usual_decimal(sep), ""


def stated_decimal(options: Reading) -> str | None:
    """Return the decimal mark that ``--decimal`` names, or that ``--thousands`` leaves."""
    return options.decimal or _OTHER_MARK.get(options.thousands or "")


def usual_decimal(sep: str) -> str:
    """Return the decimal mark that goes with a separator. Files use semicolons because their numbers use commas."""
    return "," if sep == ";" else "."


def without_missing(cells: Any, markers: Iterable[str]) -> Any:
    """Return the cells trimmed of whitespace, with null in place of each missing marker."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, strings(markers)), pa.nulls(len(cells), cells.type), cells)


def shapes(cells: Any) -> Counter[str]:
    """Return the counts of the cells' shapes. A shape is the cell with each digit replaced by 1, except a leading 0.

    A shape has the same ``Kind`` as its cell, and a column has few distinct shapes.
    """
    cells = pc.replace_substring_regex(cells.drop_null(), r"^([+-]?)0", "\\1\x01")
    cells = pc.replace_substring(pc.replace_substring_regex(cells, r"\d", "1"), "\x01", "0")
    counts = pc.value_counts(cells)
    return Counter(dict(zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True)))


def convert(cells: Any, style: Style) -> tuple[Array, Array]:
    """Return text cells as float64, and a mask of the cells that are not numbers in this style.

    The cells must have been through ``without_missing``.
    """
    if style.decimal == "." and not (style.integers or style.unit or style.converts):
        try:
            return to_numpy(cells.cast(pa.float64()), np.nan), np.zeros(len(cells), bool)
        except pa.ArrowInvalid:
            pass
    if style.converts:
        return _convert_to_base_unit(cells, style)
    if style.suffix or style.prefix:
        return _convert_with_affix(cells, style)
    return _convert_formatted(cells, style)


def _convert_to_base_unit(cells: Any, style: Style) -> tuple[Array, Array]:
    """Convert cells such as 5 kg and 700 g to the unit ``style.suffix``, as ``convert`` does. Only 0 needs no unit."""
    factors = units.factors(style.suffix)
    number, unit = pc.extract_regex(cells, units.WITH_UNIT).flatten()
    values, bad = convert(pc.coalesce(number, cells), replace(style, suffix="", converts=False))
    factor = np.array([*factors.values(), 0])[to_numpy(pc.index_in(unit, strings(factors)), -1)]
    # Rounding undoes the error of the product: 1.1 kg is 1100 g exactly.
    return np.round(values * factor, 10), bad | ((factor == 0) & (np.abs(values) > 0))


def _convert_with_affix(cells: Any, style: Style) -> tuple[Array, Array]:
    """Remove the suffix or prefix from each cell, convert the rest as ``convert`` does, and apply any multiplier."""
    if style.suffix == "KMB":
        letters = pc.index_in(pc.utf8_slice_codeunits(cells, -1), strings(MULTIPLIERS))
        values, bad = convert(pc.replace_substring_regex(cells, r"([\d.])[kKMB]$", r"\1"), replace(style, suffix=""))
        powers = np.array([*MULTIPLIERS.values(), 0])[to_numpy(letters, -1)]
        # Rounding undoes the error of the product: 1.1M is 1100000 exactly.
        return np.where(powers > 0, np.round(values * 10.0**powers, 4), values), bad
    if style.suffix == LETTERS:
        return convert(pc.replace_substring_regex(cells, r"([\d.])[kKMB]$", r"\1"), replace(style, suffix=""))
    if style.suffix == STATUS:
        return convert(pc.replace_substring_regex(cells, f"{_STATUS_PATTERN}$", ""), replace(style, suffix=""))
    if style.prefix:
        affix = rf"^\Q{style.prefix}\E"
    else:
        affix = rf"\s?\Q{style.suffix}\E$"
    return convert(pc.replace_substring_regex(cells, affix, ""), replace(style, suffix="", prefix=""))


def _convert_formatted(cells: Any, style: Style) -> tuple[Array, Array]:
    """Convert cells that Arrow's cast cannot be trusted with, such as $1,234.50, (5) or yes, as ``convert`` does."""
    cells = pc.utf8_normalize(cells, "NFKC")
    lacks_unit = np.zeros(len(cells), bool)
    if style.unit:
        sign = _SIGN if style.unit == ANY_SIGN else f"[{style.unit}]"
        if style.unit != ANY_SIGN:
            lacks_unit = ~to_numpy(pc.match_substring_regex(cells, f"{sign}|^0$"), True)
        cells = pc.replace_substring_regex(cells, f" ?{sign} ?", "")
    rewrites = (_NEGATIVE_FORMS + _TRUTH) if style.truth else _NEGATIVE_FORMS
    for pattern, replacement in rewrites:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    if style.integers:
        syntax = _INTEGER.pattern
        cells = pc.replace_substring_regex(cells, r"\.(0|00|0000+)$", "")
    else:
        syntax = _pattern(style.decimal, style.thousands)
    good = to_numpy(pc.match_substring_regex(cells, syntax), True) & ~lacks_unit
    cells = pc.if_else(to_arrow(good), cells, pa.nulls(len(cells), cells.type))
    cells = pc.replace_substring_regex(cells, rf"[{_GROUPING}{style.thousands}]|^\+", "")
    return to_numpy(pc.replace_substring(cells, style.decimal, ".").cast(pa.float64()), np.nan), ~good
