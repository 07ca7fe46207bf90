"""From input files to one table: read the cells, reshape them into one long table, and clean that."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.ingest.formats.kinds import sheets_to_choose_from
from seqcut.ingest.formats.sources import Inputs
from seqcut.ingest.parsing.reader import RowReader, read
from seqcut.ingest.parsing.schema import FileFormat, RawTables, Schema, Schemas
from seqcut.ingest.steps.clean.cleaning import clean, table_of_draft
from seqcut.ingest.steps.draft import Draft
from seqcut.ingest.steps.reshape import pivot_reading
from seqcut.ingest.steps.reshape.design import Design, design
from seqcut.ingest.steps.reshape.shaping import shape
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import DROP, Advice, Fix, use
from seqcut.messages.notices import captured
from seqcut.messages.wording import counted, listing
from seqcut.options.table import TableOptions
from seqcut.table.settings import Settings
from seqcut.table.table import Table

_FEW_ROWS = 2  # Skipping up to this many bad rows is always worth suggesting.
_LARGEST_SKIPPED_SHARE = 0.02


class Ingested(NamedTuple):
    """The table, and the facts about its input files that ``inspect`` reports."""

    table: Table
    writing: FileFormat
    schema: Schema  # all the columns, used or not


def ingest(
    inputs: Inputs, options: TableOptions, settings: Settings | None = None, row_reader: RowReader | None = None
) -> Ingested:
    """Return the inputs as one sorted, cleaned table. Only what the saved ``settings`` lack is guessed."""
    long_table = partial(_long_table, inputs, settings or Settings(), row_reader)
    try:
        draft = clean(long_table(options))
        return Ingested(table_of_draft(draft), draft.info.writing, draft.info.schema)
    except SeqcutError as error:
        advice = [_with_cost_of_skipping(each, long_table, options) for each in error.advice]
        if sheets := sheets_to_choose_from(inputs.data[0], options):
            advice.insert(
                0, use(f"the workbook has the sheets {listing(sheets, len(sheets))}: choose one with", "sheet")
            )
        error.advise(advice)
        raise


def _long_table(inputs: Inputs, settings: Settings, row_reader: RowReader | None, options: TableOptions) -> Draft:
    """Read the cells into typed columns, and reshape them into one long table in which each column has its role."""

    def read_with(plan: Callable[[Schemas], Design]) -> RawTables[Design]:
        optional = settings.roles.zeroed + settings.roles.labels if settings.roles else ()
        return read(inputs, options, plan, row_reader, optional)

    if options.pivot and not settings.roles:
        if raw_and_settings := pivot_reading.with_words_of_first_rows(read_with, options, settings):
            return shape(raw_and_settings[0], options, raw_and_settings[1])
        settings = pivot_reading.with_words_of_all_rows(inputs, options, settings, row_reader)
    return shape(read_with(partial(design, options=options, settings=settings)), options, settings)


def _with_cost_of_skipping(
    advice: Advice, long_table: Callable[[TableOptions], Draft], options: TableOptions
) -> Advice:
    """Return the ``advice``, with the number of bad rows added if it suggests ``--skip-bad-rows``.

    ``long_table`` reads the inputs again to count those rows. The suggestion is replaced by an empty string if the bad
    rows are many or form a block, or if the inputs are still unreadable without them.
    """
    if not isinstance(advice, Fix) or advice.verb == DROP or "skip_bad_rows" not in advice.values:
        return advice
    try:
        with captured():
            draft = long_table(replace(options, skip_bad_rows=True))
    except SeqcutError:
        return ""
    rows = draft.rows
    bad_rows = draft.counts["bad_rows"]
    bad_stretches = passes.count(lambda block: np.diff(rows.origin[with_previous(block)]) > 1, rows.narrow_blocks())
    if bad_rows > _FEW_ROWS and (bad_rows > _FEW_ROWS * bad_stretches or bad_rows > _LARGEST_SKIPPED_SHARE * len(rows)):
        return ""
    if options.join:  # The bad rows may be those of any table.
        return advice.then(f"to leave out {counted(bad_rows, 'row')}")
    return advice.then(f"to leave out {bad_rows:,} of {counted(len(rows) + bad_rows, 'row')}")
