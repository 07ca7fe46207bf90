"""The one generator of the laws: a table, and options to cut it with."""

import itertools
from dataclasses import dataclass, replace

from hypothesis import strategies as st

import seqcut
from tests.laws import options as drawing
from tests.laws.tables import (
    LONG_WINDOW,
    Outline,
    Table,
    as_lines,
    one_time_in,
    options_to_read,
    outlines,
    table_of,
    write_csv,
)

_numbers = itertools.count()


@dataclass(frozen=True, repr=False)
class Case:
    table: Table
    options: dict  # as keywords of seqcut.split
    outline: Outline | None = None  # A case that is written by hand has none.

    def __repr__(self):
        files = {"table.csv": self.table.rows, "joined.csv": self.table.joined}
        shown = ["\n".join([name, *map(",".join, as_lines(rows))]) for name, rows in files.items() if rows]
        return "\n\n".join([f"Case with {self.options}", *shown])

    def with_rows(self, rows):
        return replace(self, table=self.table.with_rows(rows))

    def with_options(self, **options):
        """Return the case with further options. One that is None is taken away."""
        return replace(self, options={name: v for name, v in (self.options | options).items() if v is not None})

    def write(self, path="table.csv"):
        """Write the table as CSV into the working directory, with any joined table, and return its path."""
        if self.table.joined:
            write_csv("joined.csv", self.table.joined)
        return write_csv(path, self.table.rows)

    def split(self, inputs=None, **options):
        """Return the dataset of the table, or of other inputs, in a new folder."""
        if inputs is None:
            inputs = self.write()
        return seqcut.split(inputs, **{"out": new_folder(), "jobs": 1} | self.options | options)


def new_folder():
    return f"dataset{next(_numbers)}"


def _needed_by_the_quirks(outline):
    """Return the options that a user of such a table would have to think about, and their values."""
    quirks, needed = set(outline.quirks), {}
    if "rows are corrected" in quirks:
        needed["duplicates"] = st.sampled_from(["first", "last", "mean"])
    if "sizes far apart" in quirks:
        needed["dtype"] = st.sampled_from(["float32", "float64"])
    if outline.calendar == "opening hours" and not outline.binned:
        needed["gaps"] = st.sampled_from(["ignore"] * 5 + ["break"])
    if quirks & {"cells are missing", "a flag is 1 or empty"}:
        needed["missing"] = st.sampled_from(["drop", "ffill", "mean", "keep"])
    return needed


@st.composite
def options_for(draw, outline, always=()):
    """Draw options for a table. Those that are named ``always`` are among them wherever they agree with the others."""
    options = {"steps": outline.steps} | options_to_read(outline)
    options |= {name: draw(values) for name, values in _needed_by_the_quirks(outline).items()}
    names = [*always, *draw(drawing.option_names()), *draw(drawing.companions_of(list(options))), "predict"]
    options |= draw(drawing.further_options(outline, options, names))
    if "split" not in options and drawing.agree(roomy := options | {"split": "0.5,0.25,0.25"}):
        # The default leaves val a tenth of the rows, which is often too few.
        options = draw(st.sampled_from([roomy, roomy, roomy, options]))
    return options


@st.composite
def cases(draw, always=()):
    """Draw a table, and options for it."""
    steps = LONG_WINDOW if draw(one_time_in(40)) else draw(st.sampled_from([1, 2, 3, 3, 4, 4, 5, 6]))
    outline = draw(outlines(steps))
    options = draw(options_for(outline, always))
    return Case(table_of(outline, drawing.columns_named(options)), options, outline)
