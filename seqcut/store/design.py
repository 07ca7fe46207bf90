"""Deriving the design of the windows from the options, in the same way for a new dataset and for an opened one."""

from dataclasses import fields, replace

from seqcut.options.split import Options
from seqcut.options.window import Windows
from seqcut.table.cell_facts import CellFacts
from seqcut.table.roles import Roles
from seqcut.windows.design import WindowDesign


def window_design(options: Options, roles: Roles, cells: CellFacts) -> WindowDesign:
    """Return the design of the windows, given the options, the roles of the table's columns and its cell facts."""
    with_columns = replace(options, time=roles.time or ("none",), id=roles.member_ids)
    return WindowDesign(
        **{each.name: getattr(options, each.name) for each in fields(Windows)},
        roles=roles,
        layout=options.layout,
        embargo=options.embargo,
        reaches_back=options.reaches_back,
        trains_on_marked_rows=bool(options.train_where),
        is_weighted=bool(options.weight),
        numbers_its_rows=with_columns.numbers_its_rows,
        missing=options.missing,
        max_fill=options.max_fill,
        ignores_gaps=options.gaps == "ignore",
        keeps_holes=options.keeps_holes,
        cells=cells,
        window_scaler=options.scaler if roles.by_window else None,
        dtype=options.dtype,
    )
