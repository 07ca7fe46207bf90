"""Comparing the names in new rows with those of an existing dataset: of its columns, and of its series."""

from collections.abc import Sequence
from dataclasses import replace

from seqcut.engine.spellings import garbled
from seqcut.ingest.guess.time_columns import is_dated, time_columns
from seqcut.ingest.parsing.schema import Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add, use
from seqcut.messages.notices import captured
from seqcut.messages.wording import flag_name, listing, quote, suggestion
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings


def refuse_lost_keys(settings: Settings, data: Schema, joined: Sequence[Schema], options: TableOptions) -> None:
    """Refuse tables that lack a column on which the dataset matched them. They would be matched on fewer."""
    for join in settings.joins:
        if not (other := next((each for each in joined if any(map(each.find, join.own_columns))), None)):
            continue
        for name in (*(join.keys or ()), *join.time):
            if not other.find(name):
                is_one_of_several = name in join.time and len(join.time) > 1
                as_before = f"write its time in {listing(join.time)}, as before" if is_one_of_several else ""
                raise _lost_column_error(name, other, options, as_before)
        for name in join.keys or ():
            if not any(each.find(name) for each in (data, *joined) if each is not other):
                raise _lost_column_error(name, data, options)


def refuse_lost_columns(settings: Settings, data: Schema, joined: Sequence[Schema], options: TableOptions) -> None:
    """Refuse new data that lacks a column of the dataset. Only a label may be absent."""
    assert settings.roles
    time = () if "time" in options.given else settings.roles.time
    for name in time + settings.roles.ids + settings.roles.inputs:
        if any(each.find(name) for each in (data, *joined)):
            continue
        if any(name in join.own_columns for join in settings.joins):
            raise SeqcutError(
                f"the dataset took {quote(name)} from a joined table, and none has that column",
                use("name each joined file with", join="FILE") if len(joined) < len(settings.joins) else "",
                add(rename=f"OLD={name}").when("it has another name now"),
            )
        in_two_columns = add(time="DATE,TIME").when("it is now in two columns") if name in time else ""
        may_be_wide = name in settings.roles.ids and not options.wide
        is_wide = (
            add(wide="columns", rename=f"series={name}").when("each series now has a column") if may_be_wide else ""
        )
        raise _lost_column_error(name, data, options, in_two_columns, is_wide)


def refuse_lost_features(settings: Settings, data: Schema, joined: Sequence[Schema], options: TableOptions) -> None:
    """Refuse a table to retrain on that lacks a column which the dataset of ``--like`` had, and the options name."""
    for name in (*options.features, *options.target, *options.known):
        if name in settings.ranges and not any(each.find(name) for each in (data, *joined)):
            is_joined = any(name in join.own_columns for join in settings.joins)
            raise _lost_column_error(
                name, data, options, use("name all joined files with", "join") if is_joined else ""
            )


def refuse_a_time_without_its_dates(settings: Settings, data: Schema, options: TableOptions) -> None:
    """Refuse new data in which the dataset's time column holds only the time of day, beside a new column of dates."""
    assert settings.roles and settings.axis
    saved = settings.roles.time
    if "time" in options.given or settings.axis.clock.kind != "dates" or len(saved) != 1 or not data.find(saved[0]):
        return
    if is_dated(data, saved, options):
        return
    with captured():
        names = time_columns(data, replace(options, time=()), ()).names
    if len(names) > 1:
        raise SeqcutError(f"{data.name}: column {quote(saved[0])} no longer holds the dates", add(time=names))


def _lost_column_error(name: str, schema: Schema, options: TableOptions, *further_advice: Advice) -> SeqcutError:
    names = [column.name for column in schema.columns]
    saved_flags = [flag for flag in ("sep", "skip_rows") if getattr(options, flag) and flag not in options.given]
    return SeqcutError(
        f"{schema.name} has no column {quote(name)}",
        f"{suggestion(name, names)}its columns are {listing(names, 20)}",
        *(use("give another", flag).when(f"the dataset's {flag_name(flag)} no longer fits") for flag in saved_flags),
        add(rename=f"OLD={name}").when("it has another name now"),
        *further_advice,
    )


def refuse_garbled_ids(known: Sequence[str], ids: Sequence[str], encoding: str | None) -> None:
    """Refuse an id that is a ``known`` one, written in UTF-8 and read in the dataset's ``encoding``."""
    if encoding and (pair := garbled(ids, known, encoding)):
        message = f"the series {quote(pair[0])} is the dataset's {quote(pair[1])}, read as {encoding}"
        raise SeqcutError(message, add(encoding="utf-8"))
