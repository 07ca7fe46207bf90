"""Finding the words of ``--pivot``: the distinct texts in its column of names, each of which becomes a column."""

from collections.abc import Callable, Iterable, Sequence

from seqcut.engine.spellings import in_one_case
from seqcut.ingest.formats.folders import natural
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions

MAX_WORDS = 2000


def pivot_words(name: str, texts: Iterable[str], options: TableOptions, saved: Names) -> Names:
    """Return the words among the ``texts`` of the column ``name``, and the ``saved`` words, in natural order.

    The words that ``--where`` excludes are left out.
    """
    # Of several spellings of one word, the saved one is kept, or else the first in the order of the alphabet.
    spellings = {in_one_case(word): word for word in sorted(filter(None, texts), reverse=True)}
    saved_forms = set(map(in_one_case, saved))
    words = [*saved, *(word for form, word in spellings.items() if form not in saved_forms)]
    for test in (phrases.condition(text, "--where") for text in options.where):
        if test.column.casefold() == name.casefold():
            listed = [value.strip().casefold() for value in test.values.split(",")]
            words = [word for word in words if (word.casefold() in listed) != test.negated]
    if not 0 < len(words) <= MAX_WORDS:
        message = f"--pivot would make {len(words):,} columns of {quote(name)}, and the limit is {MAX_WORDS:,}"
        raise SeqcutError(
            message, use("keep some with", where=f"{name}=A,B"), use("make series of them with", id=(name,))
        )
    return tuple(sorted(sorted(words), key=natural))


def word_finder(words: Sequence[str]) -> Callable[[str], str | None]:
    """Return a function that gives the one of the ``words`` that a text stands for, or None."""
    by_form, exact = {in_one_case(word): word for word in words}, set(words)
    return lambda text: text if text in exact else by_form.get(in_one_case(text))
