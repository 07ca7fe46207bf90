"""Every option of ``split``, declared once for the command line, config files and Python.

The classes group the options by the stage that reads them; the names in capitals group them for ``--help``.
"""

from collections.abc import Iterable
from typing import Any, Self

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
    choice,
    columns,
    count,
    flags,
    option,
    option_group,
    option_set,
    switch,
    text,
    texts,
)
from seqcut.core.locations import base_name

SPLITS = ("train", "val", "test")

WINDOWS, BORDERS, COLUMNS, SERIES = "Windows", "Splits and order", "Columns", "Many series and labels"
SCALING, CLEANING, READING, OUTPUT = "Scaling and marks", "Cleaning", "Reading", "Output"

_TSLIB = {
    "mode": "sliding",
    "scaler": "standard",
    "marks": "timef",
    "mark_freq": "h",
    "gaps": "ignore",
    "duplicates": "keep",
}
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

    @property
    def length(self) -> int:
        """Rows that one window covers."""
        return self.steps + self.predict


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

    @property
    def labelled(self) -> bool:
        return bool(self.label_column or self.label_file)


@option_group
class Holes:
    """What becomes of absent rows and missing cells."""

    gaps: Choice = choice(CLEANING, "break fill ignore error", "Holes in the time axis.")
    missing: Choice = choice(CLEANING, "drop ffill mean keep error", "Missing and infinite cells.")
    max_fill: Count = count(0, CLEANING, "Longest hole that is filled, in rows. Default: S.")

    @property
    def masked(self) -> bool:
        """Whether batches say which cells were observed."""
        return self.gaps == "fill" or self.missing in ("ffill", "mean", "keep")


@option_group
class Cleaning(Holes, Windows):
    """How the rows come to be one step apart."""

    freq: Text = text(CLEANING, "STEP", "The step, such as 15min, h, D, B, W or M. Default: inferred.")
    resample: Text = text(CLEANING, "STEP", "Average the readings into bins of this step.")
    duplicates: Choice = choice(CLEANING, "error first last mean keep", "Rows that share a timestamp.")


@option_group
class Borders(Windows):
    """Where the splits lie."""

    split: Option[str | float | Iterable[object], tuple[Any, ...]] = text(
        BORDERS,
        "PARTS",
        "Fractions, row counts, or the first ISO moment of val and of test. Default: 0.7,0.1,0.2.",
        (0.7, 0.1, 0.2),
    )
    embargo: Count = count(0, BORDERS, "Rows at the start of val and test that are never forecast.")
    split_by: Choice = choice(SERIES, "time each series", "Where borders fall; series with labels and --id.")


@option_group
class Scaling(Holes, Windows):
    """How cells become tensors."""

    scaler: Choice = choice(SCALING, "minmax standard robust maxabs none", "Fitted on training rows.")
    scale_by: Choice = choice(SCALING, "all series", "One scaler for all rows, or one per series.")
    scaler_from: Text = text(SCALING, "FILE", "Reuse a saved scaler.json.")
    dtype: Choice = choice(SCALING, "float32 float64", "Type of the tensors.")
    marks: Choice = choice(SCALING, "timef int cyclic none", "Calendar encoding; none without dates.")
    mark_freq: Text = text(SCALING, "STEP", "Choose the marks of this step, not of the data's.")


@option_group
class Output:
    """Which files are written."""

    format: Choice = choice(OUTPUT, "npz parquet", "Shard format.")
    epochs: Count = count(1, OUTPUT, "Training epochs to write as shards. Default: 1.", 1)
    shards: Switch = switch(True, OUTPUT, "Write shards beside the rows.", "no_shards")
    shard_size: Option[str | int, int] = text(OUTPUT, "SIZE", "Largest shard. Default: 64MB.", 64_000_000)
    compress: Switch = switch(False, OUTPUT, "Compress the shards.")


@option_set
class Options(Output, Reading, Cleaning, Scaling, Borders, Columns):
    """All that shapes the output. ``resolve`` builds it, with every default that depends on another."""

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = {name: list(v) if isinstance(v, tuple) else v for name, v in vars(self).items()}
        # A manifest holds no path: these files are known by name, size and hash.
        for name in ("label_file", "scaler_from"):
            plain[name] = plain[name] and base_name(plain[name])
        return plain

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        known: dict[str, Any] = {name: saved[name] for name in flags(cls) if name in saved}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        return cls(**known)


@option_set
class Execution:
    """How a job runs. None of it changes a byte of the output."""

    out: Text = text(OUTPUT, "DIR", "Folder or URL to write. Default: the input's stem + .seqcut.")
    force: Switch = switch(False, OUTPUT, "Replace another dataset in that folder.")
    dry_run: Switch = switch(False, OUTPUT, "Report shapes, counts and bytes; write nothing.")
    strict: Switch = switch(False, CLEANING, "Fail if a gap or a missing cell costs a window.")
    jobs: MaybeCount = count(None, OUTPUT, "Threads. Default: the cores.", 1)
    scheduler: Text = text(OUTPUT, "ADDRESS", "Parse and write on this Dask cluster.")
    json: Switch = switch(False, OUTPUT, "Print the manifest, not the path.")
    quiet: Switch = switch(False, OUTPUT, "Hide progress and the summary, but not notices.")


@option_group
class Bundles:
    """Options that stand for other options."""

    preset: Text = option(
        None, Flag(WINDOWS, "Match the Time-Series-Library loader.", "choice", "NAME", tuple(PRESETS))
    )
    config: Text = text(OUTPUT, "FILE", "TOML file with these flags as keys; flags win.")


FLAGS = flags(Options, Execution, Bundles)
