"""Refusing a mix in which a column's place, or a category's code, means one thing here and another there."""

from collections.abc import Sequence

from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import quote

_LIKE_THE_FIRST = "make the later datasets with split --like the first"


def refuse_other_meanings(datasets: Sequence[OpenedDataset]) -> None:
    """Refuse datasets that have one column at different places, or give one code to different words.

    Columns with different names may share a place, as when a model is trained on many kinds of series.
    """
    for kind in ("features", "targets", "marks", "static"):
        first_place: dict[str, tuple[int, OpenedDataset]] = {}
        longest_vocabulary: dict[int, tuple[list[str] | None, OpenedDataset]] = {}
        for dataset in datasets:
            for place, name in enumerate(getattr(dataset.manifest.columns, kind)):
                other_place, other = first_place.setdefault(name, (place, dataset))
                if place != other_place:
                    raise SeqcutError(
                        f"{quote(name)} is column {other_place + 1} of the {kind} in {other.folder.name}, "
                        f"and column {place + 1} in {dataset.folder.name}",
                        _LIKE_THE_FIRST,
                    )
                words = dataset.manifest.facts.vocabularies.get(name)
                other_words, other = longest_vocabulary.setdefault(place, (words, dataset))
                if difference := _difference(other_words, words):
                    raise SeqcutError(
                        f"the categories of {quote(name)} differ: {difference[0]} in {other.folder.name}, "
                        f"and {difference[1]} in {dataset.folder.name}",
                        "make each dataset with split --like the one before it",
                    )
                if len(words or ()) > len(other_words or ()):
                    longest_vocabulary[place] = words, dataset


def _difference(one: list[str] | None, other: list[str] | None) -> tuple[str, str] | None:
    """Return what two vocabularies say where they first disagree. One may go on after the other has ended."""
    if one is None or other is None:
        if one is other:
            return None
        return (
            ("that column holds numbers", "categories") if one is None else ("that column holds categories", "numbers")
        )
    for code, (word, other_word) in enumerate(zip(one, other, strict=False), 1):
        if word.casefold() != other_word.casefold():
            return f"the code {code} is {quote(word)}", quote(other_word)
    return None
