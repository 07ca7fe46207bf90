"""Every option of ``split``, declared once for the command line, config files and Python.

The classes group the options by the stage that reads them; the names in capitals group them for ``--help``.
"""

from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, Self

from seqcut.core.array_specs import ArraySpec, array_specs
from seqcut.core.declare import (
    Choice,
    Count,
    Flag,
    MaybeCount,
    MaybeSwitch,
    Option,
    Switch,
    Text,
    Texts,
    added,
    choice,
    columns,
    count,
    flags,
    maybe,
    option,
    option_group,
    option_set,
    switch,
    text,
    texts,
)
from seqcut.core.locations import base_name
from seqcut.core.window import WindowSpec

SPLITS = ("train", "val", "test")
REST = "rest"
UNLIMITED = 2**40 - 1  # as --max-fill

WINDOWS, BORDERS, COLUMNS, SERIES = "Windows", "Splits and order", "Columns", "Many series and labels"
SHAPING = "Making one long table"
SCALING, CLEANING, READING, OUTPUT = "Scaling and marks", "Cleaning", "Reading", "Output"

_TSLIB = {
    "mode": "sliding",
    "scaler": "standard",
    "marks": "timef",
    "mark_freq": "h",
    "gaps": "ignore",
    "duplicates": "keep",
}
_EVERY_WINDOW: dict[str, Any] = {
    "stride": 1, "offset": 0, "drop_last": False, "shuffle": "windows", "shuffle_buffer": None,
    "jitter": False, "balance": None, "weight": None,
}  # fmt: skip
PRESETS: dict[str, dict[str, str]] = {
    "tslib": _TSLIB,
    "tslib-etth": _TSLIB | {"split": "8640,2880,2880"},
    "tslib-ettm": _TSLIB | {"split": "34560,11520,11520"},
}


@option_group
class Windows:
    """The size of a window, and the order of an epoch."""

    steps: Count = count(0, WINDOWS, "Input rows in a window (S). Required, except in rows mode.", 1, "seq_len")
    predict: Count = count(1, WINDOWS, "Rows to forecast (H). Default: 1, or 0 with labels.", 0, "pred_len")
    label_len: Count = count(0, WINDOWS, "Last input rows repeated at the start of y (L).", 0, "label_len")
    batch_size: Count = count(32, WINDOWS, "Windows in a batch (B). Default: 32.", 1, "batch_size")
    mode: Choice = choice(WINDOWS, "random sequential sliding rows", "How windows tile the rows.")
    stride: Count = count(1, WINDOWS, "Rows between training windows. Default: S; 1 when sliding.", 1)
    eval_stride: Count = count(1, WINDOWS, "Rows between val and test windows. Default: min(stride, H).", 1)
    offset: MaybeCount = count(None, WINDOWS, "Pin the offset that is otherwise drawn each epoch.")
    drop_last: Switch = switch(False, WINDOWS, "Leave out the short last batch of a training epoch.")
    shuffle: Choice = choice(BORDERS, "windows batches none", "What training shuffles; none when sequential.")
    shuffle_buffer: MaybeCount = count(None, BORDERS, "Shuffle through a buffer of this size.", 1)
    reshuffle: Switch = switch(True, BORDERS, "Draw a new order and offset each epoch.", "no_reshuffle")
    seed: Count = count(0, BORDERS, "Seed of every order and offset. Default: 0.")

    jitter: Switch = added(2, switch(False, WINDOWS, "Start an epoch's windows at every phase of the stride."))
    origin: Text = added(2, text(WINDOWS, "WHEN", "Only forecast from 00:00, Mon, 'Mon 06:00' or the end."))
    min_steps: MaybeCount = added(2, count(None, WINDOWS, "Pad windows that have at least N input rows.", 1))
    balance: Text = added(2, maybe(BORDERS, "class series", "Draw training windows in equal shares."))
    weight: Text = added(2, text(BORDERS, "COL", "Draw training windows in proportion to a column."))

    @cached_property
    def window(self) -> WindowSpec:
        """The geometry of a window."""
        return WindowSpec(self.steps, self.predict, self.label_len, self.steps - (self.min_steps or self.steps))

    @cached_property
    def arrays(self) -> dict[str, ArraySpec]:
        """Every array that a batch can have, by name."""
        return array_specs(self.window, single_rows=self.mode == "rows")

    @property
    def drawn(self) -> bool:
        """Whether a training epoch is drawn, with repeats, from all windows."""
        return bool(self.balance or self.weight)


@option_group
class Reading:
    """How the cells of a file are written."""

    sep: Text = text(READING, "CHAR", "Field separator; also tab or space.")
    decimal: Text = text(READING, "CHAR", "Decimal mark: a point or a comma.")
    thousands: Text = text(READING, "CHAR", "Thousands mark.")
    encoding: Text = text(READING, "NAME", "Text encoding, if not UTF-8, UTF-16 or cp1252.")
    skip_rows: MaybeCount = count(None, READING, "Lines to skip at the top of the file.")
    header: MaybeSwitch = switch(None, READING, "Whether a line names the columns.", "no_header")
    time_format: Text = text(READING, "FORMAT", "A strptime format, epoch-s, epoch-ms or excel.")
    dayfirst: MaybeSwitch = switch(None, READING, "How to read 03/04/2022.", "monthfirst")
    na: Texts = texts(READING, "VALUE", "One more missing marker; repeatable.")
    skip_bad_rows: Switch = switch(False, READING, "Leave out malformed rows and count them.")
    tz: Text = text(CLEANING, "ZONE", "Time zone of the wall clock, such as Europe/Berlin.")
    sheet: Text = added(1, text(READING, "NAME", "The sheet of a workbook. Default: the first."))
    wide: Text = added(1, maybe(SHAPING, "rows columns", "Each row, or each column, is a series."))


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
    id: Texts = columns(SERIES, "Columns that name the series of each row.")
    group: Text = text(SERIES, "COL", "Column that gathers series into one ragged sample.")
    label_column: Texts = columns(SERIES, "Make y the label of the window's last row.")
    label_file: Text = text(SERIES, "FILE", "Take the labels from a file, row for row.")

    from_path: Text = added(1, text(SHAPING, "PATTERN", "Make columns of the path, as in '{subject}/{task}.csv'."))
    rename: Texts = added(1, texts(SHAPING, "OLD=NEW", "Rename a column in any table that has it. Repeatable."))
    join: Texts = added(1, texts(SHAPING, "FILE", "Add a table's columns, matched on shared names. Repeatable."))
    where: Texts = added(1, texts(SHAPING, "COL=A,B", "Keep these rows; != drops them. Repeatable."))
    label_type: Text = added(1, maybe(SERIES, "class number", "What a label is. Default: integers are classes."))
    val_where: Text = added(1, text(BORDERS, "COL=A,B", "These rows are val."))
    test_where: Text = added(1, text(BORDERS, "COL=A,B", "These rows are test."))
    train_where: Text = added(2, text(BORDERS, "COL=A,B", "Train and fit only on these of the training rows."))

    @property
    def labelled(self) -> bool:
        return bool(self.label_column or self.label_file)


@option_group
class Holes(Windows):
    """What becomes of absent rows and missing cells."""

    gaps: Choice = choice(CLEANING, "break fill ignore error", "Holes in the time axis.")
    missing: Choice = choice(CLEANING, "drop ffill mean keep error", "Missing and infinite cells.")
    log1p: Texts = added(2, columns(SCALING, "Columns to take log(1 + value) of before scaling."))
    zero_fill: Texts = added(1, columns(CLEANING, "Columns in which a missing cell or an absent row is 0."))
    max_fill: Count = count(0, CLEANING, "Longest hole that is filled, in rows. Default: S.")

    @property
    def masked(self) -> bool:
        """Whether batches say which cells were observed."""
        return self.gaps == "fill" or self.missing in ("ffill", "mean", "keep") or bool(self.min_steps)


@option_group
class Cleaning(Holes):
    """How the rows come to be one step apart."""

    freq: Text = text(CLEANING, "STEP", "The step, such as 15min, h, D, B, W or M. Default: inferred.")
    resample: Text = text(CLEANING, "STEP", "Gather the readings into bins of this step.")
    duplicates: Choice = choice(CLEANING, "error first last mean keep", "Rows that share a timestamp.")
    agg: Texts = added(
        1, texts(CLEANING, "[COL=]HOW", "For --resample: mean, sum, min, max, first or last. Repeatable.")
    )
    snap: Switch = added(1, switch(False, CLEANING, "Move each stamp to the nearest point of the grid."))


@option_group
class Borders(Windows, Columns):
    """Where the splits lie."""

    split: Option[str | float | Iterable[object], tuple[Any, ...]] = text(
        BORDERS,
        "PARTS",
        "Fractions, row counts (one may be rest), or the first ISO moment of val and of test. Default: 0.7,0.1,0.2.",
        (0.7, 0.1, 0.2),
    )
    embargo: Count = count(0, BORDERS, "Rows at the start of val and test that are never forecast.")
    split_by: Choice = choice(SERIES, "time each series", "Where borders fall; series with labels and --id.")
    # Which of --folds this is: the rows by which it ends sooner, or its number and how many there are of series.
    fold_ends_sooner: int = 0
    fold_of_series: tuple[int, ...] = ()

    @property
    def by_date(self) -> bool:
        return isinstance(self.split[0], str) and REST not in self.split

    @property
    def chosen(self) -> tuple[str, ...]:
        """The splits that are picked by a column or a fold. ``split`` divides the rest among the others."""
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
class Scaling(Holes):
    """How cells become tensors."""

    scaler: Choice = choice(SCALING, "minmax standard robust maxabs none", "Fitted on training rows.")
    scale_by: Choice = choice(SCALING, "all series window", "One scaler for all rows, each series or each window.")
    scaler_from: Text = text(SCALING, "FILE", "Reuse a saved scaler.json.")
    dtype: Choice = choice(SCALING, "float32 float64", "Type of the tensors.")
    marks: Choice = choice(SCALING, "timef int cyclic none", "Calendar encoding; none without dates.")
    mark_freq: Text = text(SCALING, "STEP", "Choose the marks of this step, not of the data's.")
    holidays: Text = added(1, text(SCALING, "PLACE", "Add the mark holiday, for a place such as US or DE-BY."))
    label_rule: Choice = added(1, choice(SERIES, "last majority max pure", "Which of its rows' labels a window gets."))


@option_group
class Output:
    """Which files are written."""

    format: Choice = choice(OUTPUT, "npz parquet parquet-lists", "Shard format.")
    epochs: Count = count(1, OUTPUT, "Training epochs to write as shards. Default: 1.", 1)
    shards: Switch = switch(True, OUTPUT, "Write shards beside the rows.", "no_shards")
    shard_size: Option[str | int, int] = text(OUTPUT, "SIZE", "Largest shard. Default: 64MB.", 64_000_000)
    part_size: Option[str | int, int | None] = added(
        3, text(OUTPUT, "SIZE", "Store the rows in parts of this size, such as 256MB.")
    )
    compress: Switch = switch(False, OUTPUT, "Compress the shards.")


@option_set
class Options(Output, Reading, Cleaning, Scaling, Borders):
    """All that shapes the output. ``resolve`` builds it, with every default that depends on another."""

    def of_every_window(self) -> Self:
        """The options under which one training epoch holds every allowed window, in a random order."""
        return replace(self, mode="rows" if self.mode == "rows" else "sliding", **_EVERY_WINDOW)

    @property
    def format_version(self) -> int:
        """The oldest format whose readers cut, check and invert such a dataset rightly."""
        values = (self.format == "parquet-lists", self.scale_by == "window", self.label_rule == "pure")
        used = (FLAGS[name].format for name in self.to_json() if name in FLAGS)
        return max(2 if any(values) else 1, *used)

    def to_json(self, whole: bool = False) -> dict[str, Any]:
        """As the manifest lists them; ``whole`` includes the later options that are not used."""
        plain: dict[str, Any] = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in ((each.name, getattr(self, each.name)) for each in fields(self))
            if whole or (name in FLAGS and not FLAGS[name].format) or value != getattr(Options, name)
        }
        # A manifest holds no path: these files are known by name, size and hash.
        for name in ("label_file", "scaler_from"):
            plain[name] = plain[name] and base_name(plain[name])
        if self.join:
            plain["join"] = list(map(base_name, self.join))
        return plain

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        known: dict[str, Any] = {name: saved[name] for name in vars(cls()) if name in saved}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        return cls(**known)


@option_set
class Execution:
    """How a job runs. None of it changes a byte of the output."""

    out: Text = text(OUTPUT, "DIR", "Folder or URL to write. Default: the input's stem + .seqcut.")
    force: Switch = switch(False, OUTPUT, "Replace another dataset in that folder.")
    dry_run: Switch = switch(False, OUTPUT, "Report shapes, counts and bytes; write nothing.")
    strict: Switch = switch(False, CLEANING, "Fail if gaps or missing cells cost a window, or a series has none.")
    fail_on_warning: Switch = switch(False, OUTPUT, "Fail, with nothing written, where there would be a warning.")
    jobs: MaybeCount = count(None, OUTPUT, "Threads. Default: the cores.", 1)
    scheduler: Text = text(OUTPUT, "ADDRESS", "A Dask cluster; with --part-size it does the whole job.")
    json: Switch = switch(False, OUTPUT, "Print the manifest, not the path.")
    quiet: Switch = switch(False, OUTPUT, "Hide progress and the summary, but not notices.")


@option_group
class Bundles:
    """Options that stand for other options."""

    preset: Text = option(
        None, Flag(WINDOWS, "Match the Time-Series-Library loader.", "choice", "NAME", tuple(PRESETS))
    )
    folds: MaybeCount = count(None, BORDERS, "Write N datasets, OUT/fold-0 and on, by time or by series.", 2)
    fold_step: MaybeCount = count(None, BORDERS, "Rows between the ends of folds. Default: the last split's.", 1)
    config: Text = text(OUTPUT, "FILE", "TOML file with these flags as keys; flags win.")


FLAGS = flags(Options, Execution, Bundles)
# What apply may set anew: how to read the new files, and how to write.
APPLY_OPTIONS = (
    *flags(Reading), "label_file", "join", "from_path", "resample", "duplicates",
    "eval_stride", "format", "shards", "part_size", "compress", *flags(Execution),
)  # fmt: skip
