"""Reading a table for ``--pivot``, whose columns depend on which words its column of names holds."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from seqcut.ingest.formats.sources import Inputs
from seqcut.ingest.guess.pivot_words import pivot_words
from seqcut.ingest.parsing.reader import RowReader, read
from seqcut.ingest.parsing.schema import Column, RawTables, Schemas, Selection, WantedColumns
from seqcut.ingest.steps.reshape import columns
from seqcut.ingest.steps.reshape.design import Design, design
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import captured, repeat
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings


class _WordsPlan(NamedTuple):
    """A plan that reads only the column of names."""

    data: Selection
    joined: list[Selection]
    labels: None = None


def with_words_of_all_rows(
    inputs: Inputs, options: TableOptions, settings: Settings, row_reader: RowReader | None
) -> Settings:
    """Return the settings with the words of the column of names, which a pass over the input finds."""

    def plan(schemas: Schemas) -> _WordsPlan:
        files = [columns.reshaped(schema, options, applying=False) for schema in schemas.data]
        return _WordsPlan(Selection(files, WantedColumns(keys=(_column_of_names(schemas, options).name,))), [])

    with captured():
        ((name, texts),) = read(Inputs(inputs.data), options, plan, row_reader).data.key_words.items()
    return _with_words(settings, name, texts.to_pylist(), options)


def with_words_of_first_rows(
    read_with: Callable[[Callable[[Schemas], Design]], RawTables[Design]], options: TableOptions, settings: Settings
) -> tuple[RawTables[Design], Settings] | None:
    """Read the input in one pass if its first rows show all its words. Return it with its settings, or else None."""
    guesses: list[tuple[str, Settings]] = []

    def plan(schemas: Schemas) -> Design:
        column = _column_of_names(schemas, options)
        counts = Counter(column.sample)
        if len(counts) < 2 or min(counts.values()) < 2 or options.skip_bad_rows:
            raise SeqcutError("the first rows are unlikely to show all words")
        guesses.append((column.name, _with_words(settings, column.name, counts, options)))
        return design(schemas, options, guesses[-1][1])

    # Any refusal is left to the reading that knows all the words.
    with suppress(SeqcutError):
        with captured() as remarks:
            raw = read_with(plan)
        name, guessed = guesses[-1]
        if _with_words(settings, name, raw.data.key_words[name].to_pylist(), options) == guessed:
            repeat(remarks)
            return raw, guessed
    return None


def _column_of_names(schemas: Schemas, options: TableOptions) -> Column:
    """Return the column that holds each row's word, as the first file shows it."""
    return columns.reshaped(schemas.data[0], options, applying=False).need(phrases.pivot(options.pivot)[0], "--pivot")


def _with_words(settings: Settings, name: str, texts: Iterable[str], options: TableOptions) -> Settings:
    return replace(settings, pivot_words=pivot_words(name, texts, options, settings.pivot_words))
