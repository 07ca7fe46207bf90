"""``--as-of`` and ``--ahead``: which columns of a table hold its time of issue and its lead."""

from seqcut.ingest.parsing.schema import Schema
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote, spelled
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions


def second_time_columns(schema: Schema, options: TableOptions) -> Names:
    """Return a table's column of ``--as-of`` and then any of ``--ahead``, or nothing if it lacks the first."""
    issued, lead = schema.find(options.as_of or ""), schema.find(phrases.ahead(options.ahead)[0])
    if issued:
        return tuple(column.name for column in (issued, lead) if column)
    return ()


def names_of_second_times(schema: Schema, options: TableOptions) -> list[str]:
    """Return the names in ``--as-of`` and ``--ahead`` that keep a column from being taken for the table's time."""
    lead = phrases.ahead(options.ahead)[0]
    # With --ahead, the time of issue stands for the time until the lead has been added to it.
    return [lead, "" if schema.find(lead) else options.as_of or ""]


def check_second_times(found: list[Names], schemas: list[Schema], options: TableOptions, saved: bool) -> None:
    """Refuse an ``--as-of`` that no table has beside another time, and what cannot be done to versions.

    ``found`` holds the columns of issue and lead that each of the ``schemas`` has.
    """
    if not options.as_of:
        return
    if not any(found):
        if saved and not any(schema.find(options.as_of) for schema in schemas):
            notice(f"the new data has no column {quote(options.as_of)}, so all of it counts as known")
            return
        holder = next((schema for schema in schemas if schema.find(options.as_of)), schemas[0])
        holder.need(options.as_of, "--as-of")
        message = f"{holder.name} has no time beside {quote(options.as_of)} that its rows are about"
        raise SeqcutError(message, use("name it with", "time"), use("name a column of leads with", "ahead"))
    if options.ahead and not any(names[1:] for names in found):
        next(s for s in schemas if s.find(options.as_of)).need(phrases.ahead(options.ahead)[0], "--ahead")
    for name in ("resample", "label_file") if found[0] else ():
        if getattr(options, name):
            raise UsageError(f"{spelled(name)} cannot keep the versions of --as-of apart", drop(name, "as_of"))
