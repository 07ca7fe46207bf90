"""From the options to the design of the windows. A new dataset and an opened one get theirs in the same way."""

from dataclasses import fields, replace

from seqcut.options.split import Options
from seqcut.options.window import Windows
from seqcut.table.cell_facts import CellFacts
from seqcut.table.roles import Roles
from seqcut.windows.design import WindowDesign


def window_design(options: Options, roles: Roles, cells: CellFacts) -> WindowDesign:
    """Return the design that the options give the windows of a table with these columns and cells."""
    as_named = replace(options, time=roles.time or ("none",), id=roles.member_ids)
    return WindowDesign(
        **{each.name: getattr(options, each.name) for each in fields(Windows)},
        roles=roles,
        layout=options.layout,
        embargo=options.embargo,
        reaches_back=options.reaches_back,
        trains_on_marked_rows=bool(options.train_where),
        is_weighted=bool(options.weight),
        numbers_its_rows=as_named.numbers_its_rows,
        missing=options.missing,
        max_fill=options.max_fill,
        keeps_holes=options.keeps_holes,
        cells=cells,
        window_scaler=options.scaler if roles.by_window else None,
        dtype=options.dtype,
    )
