"""Matching words that exports spell in several ways, and giving codes the numbers of the words that they match."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from seqcut.arrays import Array


def recoded(codes: Array, table: Array) -> Array:
    """Return ``table[codes]`` for float codes, where NaN stays NaN."""
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def plain_word(word: str) -> str:
    """Return the normal form of a word that exports spell in several ways: "1.0" becomes "1", and "True" "true".

    Exports write 1.0 for 1 once a column of integers has a missing cell.
    """
    if word.lower() in ("true", "false"):
        return word.lower()
    return re.sub(r"^([+-]?\d+)[.,]0*$", r"\1", word)


def in_one_case(word: str) -> str:
    """Return a word without regard to letter case. A single letter keeps its case, since T and t are two quantities."""
    return word if len(word) == 1 else word.casefold()


def forms_of_classes(words: Sequence[str]) -> list[str]:
    """Return each word without regard to letter case, unless the case has a meaning in one of its spellings."""
    in_mixed_case = {in_one_case(word) for word in words if not _has_a_plain_case(word)}
    return [word if in_one_case(word) in in_mixed_case else in_one_case(word) for word in words]


def _has_a_plain_case(word: str) -> bool:
    """Return whether a word is in small letters, in capitals or capitalized, and is no genotype such as Aa."""
    is_usual = word in (word.lower(), word.upper(), word.capitalize(), word.title())
    return is_usual and not (len(word) == 2 and word[0] == word[1].swapcase())


def with_one_code_for_each_word(codes: Array, words: Sequence[str]) -> Array:
    """Return float codes of ``words`` such that all spellings of a word, such as No and no, have the same one."""
    forms = forms_of_classes(list(map(plain_word, words)))
    return recoded(codes, np.unique(np.array(forms, object), return_inverse=True)[1])


def matched(words: Sequence[str], known: Sequence[str], numbers: bool = False, any_case: bool = False) -> Array:
    """Return the index of each word in ``known``, or -1 for a word that matches none.

    Words are compared by their exact text first, and then by their ``plain_word`` form. With ``numbers`` they are next
    compared by numeric value, and with ``any_case`` last without regard to case or surrounding spaces. A form that two
    known words share matches neither.
    """
    exact = {word: place for place, word in enumerate(known)}
    places = np.array([exact.get(word, -1) for word in words], np.int64)
    normalizers: list[Callable[[str], object]] = [plain_word]
    if numbers:
        normalizers.append(by_value)
    if any_case:
        normalizers.append(lambda word: word.strip().casefold())
    for normalize in normalizers:
        unmatched = np.flatnonzero(places < 0)
        if len(unmatched):
            place_by_form: dict[object, int] = {}
            for place, word in enumerate(known):
                form = normalize(word)
                place_by_form[form] = -1 if form in place_by_form else place
            places[unmatched] = [place_by_form.get(normalize(words[index]), -1) for index in unmatched.tolist()]
    return places


def matched_ids(ids: Sequence[str], known: Sequence[str]) -> Array:
    """Return the index of each id in ``known``, or -1.

    An id also matches one that is written another way, such as 1 for 001, unless either list has two of that form.
    """
    exact = {name: place for place, name in enumerate(known)}
    places = np.array([exact.get(name, -1) for name in ids], np.int64)
    if (places >= 0).all():
        return places
    known_forms, forms = list(map(_form_of_id, known)), list(map(_form_of_id, ids))
    known_counts, counts = Counter(known_forms), Counter(forms)
    by_form = {form: place for place, form in enumerate(known_forms) if known_counts[form] == counts[form] == 1}
    return np.where(places >= 0, places, [by_form.get(form, -1) for form in forms])


def _form_of_id(name: str) -> tuple[object, ...]:
    """Return what stays of an id when a program drops its leading zeros, adds a fraction or changes its case."""
    return tuple(by_value(plain_word(cell).casefold()) for cell in unicodedata.normalize("NFC", name).split("/"))


def by_value(word: str) -> object:
    """Return the exact value of a word that spells a number, or else the word itself."""
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", word):
        return Decimal(word)
    return word


def garbled(words: Sequence[str], known: Sequence[str], encoding: str) -> tuple[str, str] | None:
    """Return a word that is a ``known`` one written in UTF-8 and read in the ``encoding``, and that known word."""
    meanings = {word.encode().decode(encoding, "replace"): word for word in known if not word.isascii()}
    word = min(set(words).difference(known).intersection(meanings), default=None)
    return None if word is None else (word, meanings[word])
