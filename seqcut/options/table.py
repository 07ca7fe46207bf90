"""The options that decide what the table holds, where its splits lie, and how it is scaled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from seqcut.options import phrases
from seqcut.options.declare import (
    BORDERS,
    CLEANING,
    COLUMNS,
    KNOWLEDGE,
    ORDER,
    READING,
    SCALING,
    SERIES,
    SHAPING,
    Choice,
    Count,
    MaybeCount,
    MaybeSwitch,
    Option,
    Switch,
    Text,
    Texts,
    choice,
    columns,
    count,
    maybe,
    option_group,
    switch,
    text,
    texts,
    training,
)
from seqcut.options.phrases import Condition, condition

Names = tuple[str, ...]

SPLITS = ("train", "val", "test")
REST = "rest"
UNLIMITED = 2**40 - 1  # the value of --max-fill that sets no limit


@option_group
class Reading:
    """How the cells of a file are written."""

    sep: Text = text(READING, "CHAR", "Field separator; also tab or space.")
    decimal: Text = text(READING, "CHAR", "Decimal mark: a point or a comma.")
    thousands: Text = text(READING, "CHAR", "Thousands mark.")
    encoding: Text = text(
        READING, "NAME", "Text encoding, such as cp1252. Default: UTF-8, or as a byte-order mark says."
    )
    skip_rows: MaybeCount = count(None, READING, "Lines to skip at the top of the file.")
    header: MaybeSwitch = switch(None, READING, "Whether a line names the columns.", "no_header")
    time_format: Text = text(READING, "FORMAT", "A strptime format, epoch-s, epoch-ms or excel.")
    dayfirst: MaybeSwitch = switch(None, READING, "How to read 03/04/2022.", "monthfirst")
    na: Texts = texts(READING, "VALUE", "One more missing marker, or COL=NUMBER for one column. Repeatable.")
    not_na: Texts = texts(READING, "VALUE", "A number such as -999 that is a real reading, or all. Repeatable.")
    suffix: Texts = texts(READING, "COL=HOW", "Whether K, M, B or a sign is a unit or a multiplier. Repeatable.")
    skip_bad_rows: Switch = switch(False, READING, "Leave out malformed rows and count them.")
    tz: Text = text(CLEANING, "ZONE", "Time zone of the wall clock, such as Europe/Berlin.")
    sheet: Text = text(READING, "NAME", "The sheet of a workbook. Default: the first.")
    key: Text = text(READING, "NAME", "The array of a .npz file that holds several.")
    start: Text = text(READING, "TIME", "The time of the first row, where rows have none. Needs --freq.")
    wide: Text = maybe(SHAPING, "rows columns", "Each row, or each column, is a series.")


@option_group
class Columns:
    """Which column does what."""

    time: Texts = columns(COLUMNS, "Time column, several to join, or none. Default: the dates.")
    features: Texts = columns(COLUMNS, "Columns of x. Default: numeric ones with no other role.")
    target: Texts = columns(COLUMNS, "Columns of y. Default: the features.")
    exclude: Texts = columns(COLUMNS, "Columns to leave out of the default features.")
    known: Texts = columns(COLUMNS, "Columns known in advance, appended to the marks.")
    static: Texts = columns(COLUMNS, "Columns that are constant in a series.")
    categorical: Texts = columns(COLUMNS, "Columns to code by a vocabulary fitted on train.")
    id: Texts = columns(SERIES, "Columns that name the series of each row, or none.")
    group: Text = text(SERIES, "COL", "Column that gathers series into one ragged sample.")
    panel: Switch = switch(False, SERIES, "Put all series in each window: x is (n, S, N, F).")
    label_column: Texts = columns(SERIES, "Make y the label of the window's last row.")
    label_file: Text = training(text(SERIES, "FILE", "Take the labels from a file, row for row."))

    from_path: Text = text(SHAPING, "PATTERN", "Make columns of the path, as in '{subject}/{task}.csv'.")
    pivot: Text = text(SHAPING, "NAME=VALUE", "Make a column of VALUE for each word of NAME.")
    rename: Texts = texts(SHAPING, "OLD=NEW", "Rename a column in any table that has it. Repeatable.")
    join: Texts = texts(SHAPING, "FILE", "Add a table's columns, matched on shared names. Repeatable.")
    where: Texts = texts(SHAPING, "COL=A,B", "Keep these rows; != drops them. Repeatable.")
    label_type: Text = maybe(SERIES, "class number", "What a label is. Default: up to 20 whole numbers are classes.")
    delay: Texts = texts(KNOWLEDGE, "COL=N", "A column that is published N rows late. Repeatable.")
    as_of: Text = text(KNOWLEDGE, "COL", "When each row became known. Rows of one time are then versions.")
    ahead: Text = text(KNOWLEDGE, "COL[=STEP]", "The lead from that issue time, in place of a time.")
    weight: Text = training(text(ORDER, "COL", "Draw training windows in proportion to a column."))

    @property
    def labelled(self) -> bool:
        """Whether ``y`` is a label."""
        return bool(self.label_column or self.label_file)


@option_group
class Cleaning:
    """How the rows come to be one step apart, and what becomes of absent rows and missing cells."""

    gaps: Choice = choice(CLEANING, "break fill ignore error", "Holes in the time axis.")
    missing: Choice = choice(CLEANING, "drop ffill mean keep error", "Missing and infinite cells.")
    zero_fill: Texts = columns(CLEANING, "Columns in which a missing cell or an absent row is 0.")
    max_fill: Count = count(0, CLEANING, "Longest hole that is filled, in rows. Default: S.")
    freq: Text = text(CLEANING, "STEP", "The step, such as 15min, h, D, B, W or M. Default: inferred.")
    resample: Text = text(CLEANING, "STEP", "Gather the readings into bins of this step.")
    duplicates: Choice = choice(CLEANING, "error first last mean keep", "Rows that share a timestamp.")
    agg: Texts = texts(CLEANING, "[COL=]HOW", "For --resample: mean, sum, count, min, max, first or last. Repeatable.")
    snap: Switch = switch(False, CLEANING, "Move each stamp to the nearest point of the grid.")

    @property
    def counts(self) -> bool:
        """Whether some column counts the readings of each bin."""
        return any(phrases.aggregate(text)[1] == "count" for text in self.agg)

    @property
    def keeps_holes(self) -> bool:
        """Whether a window may hold cells that were not observed, either filled or left as NaN."""
        return self.gaps == "fill" or self.missing in ("ffill", "mean", "keep")


@option_group
class Borders:
    """Where the splits lie."""

    split: Option[str | float | Iterable[object], tuple[Any, ...]] = text(
        BORDERS,
        "PARTS",
        "Fractions, row counts (one may be rest), or the first ISO moment of val and of test. Default: 0.7,0.1,0.2.",
        (0.7, 0.1, 0.2),
    )
    embargo: Count = training(count(0, BORDERS, "Rows at the start of val and test that are never forecast."))
    split_by: Choice = text(
        SERIES, "HOW", "Borders by time (default), in each series, or between series or id COLS.", "time"
    )
    val_where: Text = training(text(BORDERS, "COL=A,B", "These rows are val."))
    test_where: Text = training(text(BORDERS, "COL=A,B", "These rows are test."))
    train_where: Text = training(text(BORDERS, "COL=A,B", "Train and fit only on these training rows."))
    # The remaining fields say which fold of --folds this dataset is.
    fold_ends_sooner: int = 0  # for folds by time: the rows by which this fold ends before the data does
    fold_of_series: tuple[int, ...] = ()  # for folds by series: the number of this fold, and the number of folds
    fixed_span: bool = False  # whether the row counts of --split are counted back from the end of this fold

    @property
    def by_date(self) -> bool:
        """Whether ``--split`` gives moments."""
        return isinstance(self.split[0], str) and REST not in self.split

    @property
    def in_counts(self) -> bool:
        """Whether ``--split`` gives a number of rows for every part."""
        return all(isinstance(part, int) for part in self.split)

    @property
    def splits_whole_series(self) -> bool:
        """Whether each series goes to one split as a whole."""
        return self.split_by not in ("time", "each")

    @property
    def shares_borders(self) -> bool:
        """Whether all series have their borders at the same times."""
        return self.split_by == "time" and not self.chosen

    @property
    def chosen(self) -> tuple[str, ...]:
        """The splits whose rows a ``-where`` flag or a fold selects. ``split`` divides the remaining rows."""
        picked = {"val": self.val_where, "test": self.test_where or self.fold_of_series}
        return tuple(name for name, how in picked.items() if how)

    @property
    def splits(self) -> tuple[str, ...]:
        """The splits that are asked for."""
        parts = [True] * (len(self.split) + 1) if self.by_date else self.split
        others = [name for name in SPLITS if name not in self.chosen]
        divided = [name for name, part in zip(others, parts, strict=False) if part]
        return tuple(name for name in SPLITS if name in divided or name in self.chosen)


@option_group
class Scaling:
    """How cells become tensors."""

    scaler: Choice = choice(SCALING, "minmax standard robust maxabs none", "Fitted on training rows.")
    scale_by: Choice = choice(SCALING, "all series window", "One scaler for all rows, each series or each window.")
    dtype: Choice = choice(SCALING, "float32 float64", "Type of the tensors.")
    marks: Choice = choice(SCALING, "timef int cyclic none", "Calendar encoding; none without dates.")
    mark_freq: Text = text(SCALING, "STEP", "Choose the marks of this step, not of the data's.")
    holidays: Text = text(SCALING, "PLACE", "Add the mark holiday, for a place such as US or DE-BY.")
    log1p: Texts = columns(SCALING, "Columns to take log(1 + value) of before scaling.")


class Extension(NamedTuple):
    """What a table needs so that each series can be forecast beyond its end."""

    rows: int  # the empty rows to append to each series
    history: int  # the rows of data that a window reads before the appended rows
    lead: int = 0  # how many of the appended rows lie before the first row that is forecast
    at: str | None = None  # the time of the first appended row, if it is not to follow the end of the data
    least: int = 1  # the fewest rows of history that make a window
    carries: bool = False  # whether a --known column may be carried forward into appended rows that lack its value


class Since(NamedTuple):
    """Where the test split of new data begins."""

    moment: str
    history: int  # the number of rows before that moment that also belong to the test split


@option_group
class TableOptions(Reading, Columns, Cleaning, Borders, Scaling):
    """The options for reading, cleaning and fitting. What these need to know of the windows comes as plain values."""

    independent_rows: bool = False  # each row is a sample, so nothing is guessed about the times of the rows
    labels_each_row: bool = False  # the labels are classes, and the rows of a file without labels count as normal
    split_seed: int = 0  # the seed that assigns whole series, or shuffled rows, to the splits
    window_rows: int = 1  # --like keeps a series' own scaler only if it was fitted on at least this many rows
    lead: int = 0  # how many of the last training rows are still unknown to the first window after train
    given: frozenset[str] = frozenset()  # the names of the options that the user gave; see Options.given
    future: Extension | None = None
    may_list_coming_rows: bool = False  # whether the last rows are yet to be observed if none has a reading

    @property
    def keeps_empty_ends(self) -> bool:
        """Whether the empty cells at the end of a wide series are kept, as future times or as late readings."""
        if not self.future or self.future.at:
            return bool(self.future and self.known)
        # Under --zero-fill the empty cells would be taken for zeros.
        return bool(self.known or self.delay or (self.future.rows and not self.zero_fill))


def conditions(options: TableOptions) -> list[Condition]:
    """Return the conditions of ``--where``, ``--val-where``, ``--test-where`` and ``--train-where``."""
    given = [
        *(("--where", text) for text in options.where),
        ("--val-where", options.val_where),
        ("--test-where", options.test_where),
        ("--train-where", options.train_where),
    ]
    return [condition(text, flag) for flag, text in given if text]
