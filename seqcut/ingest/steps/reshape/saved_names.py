"""Comparing the names in new rows with those of an existing dataset: of its columns, and of its series."""

from collections.abc import Sequence

from seqcut.ingest.parsing.schema import Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import flag_name, listing, quote, suggestion
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings


def refuse_lost_columns(settings: Settings, data: Schema, joined: Sequence[Schema], options: TableOptions) -> None:
    """Refuse new data that lacks a column of the dataset, or a key of one of its joins. Only a label may be absent."""
    assert settings.roles
    roles, tables = settings.roles, [data, *joined]
    lost = [name for name in roles.time + roles.ids + roles.inputs if not any(each.find(name) for each in tables)]
    # A key is in the table that is joined on it, and in an earlier one.
    keys = [name for join in settings.joins for name in join.keys or ()]
    lost += [name for name in keys if not data.find(name) and sum(bool(each.find(name)) for each in joined) == 1]
    if not lost:
        return
    # A column that came from a joined table is missed there.
    for other, join in zip(joined, settings.joins, strict=False):
        if lost[0] in join.columns and lost[0] not in (*keys, *roles.time):
            data = other
    names = [column.name for column in data.columns]
    saved_flags = [flag for flag in ("sep", "skip_rows") if getattr(options, flag) and flag not in options.given]
    raise SeqcutError(
        f"{data.name} has no column {quote(lost[0])}",
        f"{suggestion(lost[0], names)}its columns are {listing(names, 20)}",
        *(use("give another", flag).when(f"the dataset's {flag_name(flag)} no longer fits") for flag in saved_flags),
        add(rename=f"OLD={lost[0]}").when("it has another name now"),
    )


def refuse_garbled_ids(known: Sequence[str], ids: Sequence[str], encoding: str | None) -> None:
    """Refuse an id that is a ``known`` one, written in UTF-8 and read in the dataset's ``encoding``."""
    if not encoding:
        return
    garbled = {name.encode().decode(encoding, "replace"): name for name in known if not name.isascii()}
    if name := min(set(ids).difference(known).intersection(garbled), default=None):
        raise SeqcutError(
            f"the series {quote(name)} is the dataset's {quote(garbled[name])}, read as {encoding}",
            add(encoding="utf-8"),
        )
