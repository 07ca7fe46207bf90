"""Finding the words of ``--pivot``: the distinct texts in its column of names, each of which becomes a column."""

from seqcut.ingest.formats.folders import natural
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions

MAX_WORDS = 2000


def pivot_words(data: TypedTable, options: TableOptions, saved: Names) -> Names:
    """Return the words in ``data`` and the ``saved`` words in natural order, without any that ``--where`` excludes."""
    ((name, words_in_data),) = data.key_words.items()
    words = [word for word in {*words_in_data.to_pylist(), *saved} if word]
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
