"""``--as-of`` and ``--ahead``: which columns of a table hold its time of issue and its lead."""

from seqcut.ingest.parsing.schema import Schema
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions


def issue_columns(schema: Schema, options: TableOptions) -> Names:
    """Return the names of a table's column of ``--as-of`` and, if it has one, its column of ``--ahead``.

    The result is empty if the table lacks the column of ``--as-of``.
    """
    issued = schema.find(options.as_of or "")
    lead = schema.find(phrases.ahead(options.ahead)[0])
    if issued:
        return tuple(column.name for column in (issued, lead) if column)
    return ()


def names_of_issue_columns(schema: Schema, options: TableOptions) -> list[str]:
    """Return the names from ``--ahead`` and ``--as-of`` of columns that must not be guessed to be the table's time.

    An empty string stands for no name.
    """
    lead = phrases.ahead(options.ahead)[0]
    if schema.find(lead):
        # The time of issue serves as the table's time until the lead has been added to it.
        return [lead, ""]
    return [lead, options.as_of or ""]


def check_issue_columns(
    issue_column_names: list[Names], schemas: list[Schema], options: TableOptions, saved: bool
) -> None:
    """Refuse an ``--as-of`` or ``--ahead`` that no table can use, and options that would mix versions up.

    ``schemas`` describes the input and then each joined table. ``issue_column_names`` holds the columns of issue and
    lead of each; it is empty for a table that has no other time. ``saved`` is true for new data for an existing
    dataset, which may lack the column of ``--as-of``.
    """
    if not options.as_of:
        return
    if not any(issue_column_names):
        if saved and not any(schema.find(options.as_of) for schema in schemas):
            notice(f"the new data has no column {quote(options.as_of)}, so all of it counts as known")
            return
        holder = next((schema for schema in schemas if schema.find(options.as_of)), schemas[0])
        holder.need(options.as_of, "--as-of")  # This raises if no table has the column.
        message = f"{holder.name} has no time beside {quote(options.as_of)} that its rows are about"
        raise SeqcutError(message, use("name it with", "time"), use("name a column of leads with", "ahead"))
    if options.ahead and not any(names[1:] for names in issue_column_names):
        holder = next(schema for schema in schemas if schema.find(options.as_of))
        holder.need(phrases.ahead(options.ahead)[0], "--ahead")
    if issue_column_names[0]:
        _refuse_options_that_mix_versions(options)


def _refuse_options_that_mix_versions(options: TableOptions) -> None:
    for name in ("resample", "label_file"):
        if getattr(options, name):
            raise UsageError(f"{flag_name(name)} cannot keep the versions of --as-of apart", drop(name, "as_of"))
