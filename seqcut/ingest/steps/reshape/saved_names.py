"""Comparing the names in new rows with those of an existing dataset: of its columns, and of its series."""

from collections.abc import Sequence

from seqcut.engine.spellings import garbled
from seqcut.ingest.parsing.schema import Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import flag_name, listing, quote, suggestion
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings


def refuse_lost_columns(settings: Settings, data: Schema, joined: Sequence[Schema], options: TableOptions) -> None:
    """Refuse new data that lacks a column of the dataset, or a key of one of its joins. Only a label may be absent."""
    assert settings.roles
    for join in settings.joins:
        for name in join.keys or ():  # A key is in the table that is joined on it, and in an earlier one.
            if not data.find(name) and sum(bool(each.find(name)) for each in joined) == 1:
                raise _lost_column_error(name, data, options)
    givers = {name: other for other, join in zip(joined, settings.joins, strict=False) for name in join.columns}
    for name in settings.roles.time + settings.roles.ids + settings.roles.inputs:
        if not any(each.find(name) for each in (data, *joined)):
            is_joined = name in settings.roles.inputs and name in givers
            raise _lost_column_error(name, givers[name] if is_joined else data, options)


def _lost_column_error(name: str, schema: Schema, options: TableOptions) -> SeqcutError:
    names = [column.name for column in schema.columns]
    saved_flags = [flag for flag in ("sep", "skip_rows") if getattr(options, flag) and flag not in options.given]
    return SeqcutError(
        f"{schema.name} has no column {quote(name)}",
        f"{suggestion(name, names)}its columns are {listing(names, 20)}",
        *(use("give another", flag).when(f"the dataset's {flag_name(flag)} no longer fits") for flag in saved_flags),
        add(rename=f"OLD={name}").when("one of them is that whole column under another name"),
    )


def refuse_garbled_ids(known: Sequence[str], ids: Sequence[str], encoding: str | None) -> None:
    """Refuse an id that is a ``known`` one, written in UTF-8 and read in the dataset's ``encoding``."""
    if encoding and (pair := garbled(ids, known, encoding)):
        message = f"the series {quote(pair[0])} is the dataset's {quote(pair[1])}, read as {encoding}"
        raise SeqcutError(message, add(encoding="utf-8"))
