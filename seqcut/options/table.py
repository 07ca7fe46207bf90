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

    sep: Text = text(
        READING, "CHAR", "The character between the cells. Write tab or space for those. Default: detected."
    )
    decimal: Text = text(READING, "CHAR", "The decimal mark, a point or a comma. Default: detected.")
    thousands: Text = text(READING, "CHAR", "The mark between thousands. Default: detected.")
    encoding: Text = text(
        READING, "NAME", "The text encoding, such as cp1252. Default: UTF-8, or what a byte-order mark says."
    )
    skip_rows: MaybeCount = count(
        None, READING, "Skip this many lines at the top of the file. Default: titles are detected."
    )
    header: MaybeSwitch = switch(None, READING, "Whether a line names the columns. Default: detected.", "no_header")
    time_format: Text = text(
        READING, "FORMAT", "How times are written: a strptime format, epoch-s, epoch-ms or excel. Default: detected."
    )
    dayfirst: MaybeSwitch = switch(
        None, READING, "Whether 03/04/2022 is 3 April or 4 March. Default: the other dates decide.", "monthfirst"
    )
    na: Texts = texts(
        READING, "VALUE", "Take this text for a missing cell. COL=NUMBER does so in one column only. Repeatable."
    )
    not_na: Texts = texts(
        READING, "VALUE", "Accept a number such as -999 as a real reading. all accepts every number. Repeatable."
    )
    suffix: Texts = texts(
        READING,
        "COL=HOW",
        "Say what follows the numbers of a column: COL=unit drops it, and COL=multiplier reads 2K as 2000. Repeatable.",
    )
    skip_bad_rows: Switch = switch(
        False, READING, "Leave out malformed rows and count them, where they would be an error."
    )
    tz: Text = text(
        CLEANING, "ZONE", "The time zone of the times, such as Europe/Berlin. Time marks and bins follow its clock."
    )
    sheet: Text = text(READING, "NAME", "The sheet of a workbook to read. Default: the first.")
    key: Text = text(READING, "NAME", "The array to read from a .npz file that holds several.")
    start: Text = text(READING, "TIME", "The time of the first row, if the rows have no times. It needs --freq.")
    wide: Text = maybe(SHAPING, "rows columns", "Read a wide table, in which each row, or each column, is a series.")


@option_group
class Columns:
    """Which column does what."""

    time: Texts = columns(
        COLUMNS,
        "The time column. Several are joined, as in date,hour. The word none uses the order of the rows. "
        "Default: the column of dates.",
    )
    features: Texts = columns(
        COLUMNS, "The columns that the model reads, in x. Default: all columns of numbers that have no other role."
    )
    target: Texts = columns(COLUMNS, "The columns to forecast, in y. Default: the features.")
    exclude: Texts = columns(COLUMNS, "Columns to leave out of the default features.")
    known: Texts = columns(
        COLUMNS,
        "Columns whose future values are known, such as a price. They follow the time marks in x_mark and y_mark.",
    )
    static: Texts = columns(COLUMNS, "Columns that have one value for each series, such as a region.")
    categorical: Texts = columns(
        COLUMNS, "Columns of words. Each word of the training rows gets a number, and any other word gets 0."
    )
    id: Texts = columns(
        COLUMNS, "The columns that name each row's series, such as a store. Give none if there is one series."
    )
    group: Text = text(
        SERIES, "COL", "Put all series that share a value of this column into one sample. Groups may differ in size."
    )
    panel: Switch = switch(
        False, SERIES, "Put all series into each window, so that x is (windows, steps, series, features)."
    )
    label_column: Texts = columns(
        SERIES, "Predict this column's value for each window, such as a class, and forecast nothing."
    )
    label_file: Text = training(
        text(SERIES, "FILE", "Take the labels from this file, which has one for each input row.")
    )

    from_path: Text = text(SHAPING, "PATTERN", "Make columns from each file's path, as in '{subject}/{task}.csv'.")
    pivot: Text = text(
        SHAPING, "NAME=VALUE", "Make a column for each word in the column NAME, and fill it from the column VALUE."
    )
    rename: Texts = texts(SHAPING, "OLD=NEW", "Rename a column in every table that has it. Repeatable.")
    join: Texts = texts(
        SHAPING, "FILE", "Add the columns of another table, matched on the columns that both have. Repeatable."
    )
    where: Texts = texts(
        SHAPING, "COL=A,B", "Keep only the rows with these values. COL!=A,B drops them instead. Repeatable."
    )
    label_type: Text = maybe(
        SERIES,
        "class number",
        "Whether a label is a class or a quantity. Default: words, and up to 20 whole numbers, are classes.",
    )
    delay: Texts = texts(
        KNOWLEDGE,
        "COL=N",
        "Say that a column is published N rows late, so that no window reads its last N rows. Repeatable.",
    )
    as_of: Text = text(
        KNOWLEDGE,
        "COL",
        "The column that says when each row became known. Rows of one time are then versions of that row.",
    )
    ahead: Text = text(
        KNOWLEDGE,
        "COL[=STEP]",
        "The column that says how many steps after its --as-of time a row applies, if it has no time of its own.",
    )
    weight: Text = training(text(ORDER, "COL", "Draw training windows in proportion to this column."))

    @property
    def labelled(self) -> bool:
        """Whether ``y`` is a label."""
        return bool(self.label_column or self.label_file)


@option_group
class Cleaning:
    """How the rows come to be one step apart, and what becomes of absent rows and missing cells."""

    gaps: Choice = choice(
        CLEANING, "break fill ignore error", "What to do where rows are absent. With break, no window crosses the gap."
    )
    missing: Choice = choice(
        CLEANING,
        "drop ffill mean keep error",
        "What to do with empty or infinite cells. With drop, no window holds one.",
    )
    zero_fill: Texts = columns(CLEANING, "Columns in which an empty cell or an absent row means 0, as in sales.")
    max_fill: Count = count(
        0,
        CLEANING,
        "The longest hole that is filled, in rows. Default: --steps, or no limit if --zero-fill names a target.",
    )
    freq: Text = text(CLEANING, "STEP", "The time between two rows, such as 15min, h, D, B, W or M. Default: detected.")
    resample: Text = text(CLEANING, "STEP", "Gather the rows into bins of this length, such as h.")
    duplicates: Choice = choice(
        CLEANING, "error first last mean keep", "What to do with different rows that share a time."
    )
    agg: Texts = texts(
        CLEANING,
        "[COL=]HOW",
        "How --resample combines a bin: mean (default), sum, count, min, max, first or last. Repeatable.",
    )
    snap: Switch = switch(
        False, CLEANING, "Move each time to the nearest point of an even grid, for a logger whose times scatter."
    )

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
        "Where the borders of train, val and test lie: three fractions, three counts of rows (one may be rest), or "
        "the two times at which val and test begin. Default: 0.7,0.1,0.2.",
        (0.7, 0.1, 0.2),
    )
    embargo: Count = training(count(0, BORDERS, "Forecast none of the first N rows of val and of test."))
    split_by: Choice = text(
        BORDERS,
        "HOW",
        "How several series are split. With 'time' (default) they all have the same borders, and with 'each' every "
        "series has its own. With 'series', or some id columns, each split gets whole series.",
        "time",
    )
    val_where: Text = training(text(BORDERS, "COL=A,B", "Take the rows with these values for val."))
    test_where: Text = training(text(BORDERS, "COL=A,B", "Take the rows with these values for test."))
    train_where: Text = training(
        text(BORDERS, "COL=A,B", "Train, and fit the scaler, only on the training rows with these values.")
    )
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

    scaler: Choice = choice(
        SCALING, "minmax standard robust maxabs none", "The scaler, which is fitted on the training rows only."
    )
    scale_by: Choice = choice(
        SCALING, "all series window", "Whether one scaler serves all rows, or each series or each window has its own."
    )
    dtype: Choice = choice(SCALING, "float32 float64", "The type of the numbers in x and y.")
    marks: Choice = choice(
        SCALING,
        "timef int cyclic none",
        "How the hour, the weekday and other fields of the calendar are encoded in x_mark and y_mark.",
    )
    mark_freq: Text = text(SCALING, "STEP", "Use the time marks that data of this step would get, such as h.")
    holidays: Text = text(SCALING, "PLACE", "Add a time mark for the public holidays of a place, such as US or DE-BY.")
    log1p: Texts = columns(SCALING, "Take log(1 + value) of these columns before they are scaled.")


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
