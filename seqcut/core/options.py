"""Every option of ``split``, declared once for the command line, config files and Python."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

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


@dataclass(frozen=True)
class Flag:
    """How an option is spelled, checked and explained."""

    group: str
    help: str
    kind: str  # int, bool, text, choice, columns or texts
    metavar: str = ""
    choices: tuple[str, ...] = ()
    least: int = 0
    alias: str = ""
    opposite: str = ""


def _option(default: object, flag: Flag) -> Any:
    return field(default=default, metadata={"flag": flag})


def _int(default: int | None, group: str, help: str, least: int = 0, alias: str = "") -> Any:
    return _option(default, Flag(group, help, "int", "N", least=least, alias=alias))


def _switch(default: bool | None, group: str, help: str, opposite: str = "") -> Any:
    return _option(default, Flag(group, help, "bool", opposite=opposite))


def _text(group: str, metavar: str, help: str, default: object = None) -> Any:
    return _option(default, Flag(group, help, "text", metavar))


def _choice(group: str, choices: str, help: str) -> Any:
    """The first choice is the default."""
    names = tuple(choices.split())
    return _option(names[0], Flag(group, help, "choice", "NAME", names))


def _columns(group: str, help: str) -> Any:
    return _option((), Flag(group, help, "columns", "COLS"))


@dataclass(frozen=True)
class Options:
    """All that shapes the output. ``resolve`` builds it, with every default that depends on another."""

    steps: int = _int(0, WINDOWS, "Input rows in a window (S). Required, except in rows mode.", 1, "seq_len")
    predict: int = _int(1, WINDOWS, "Rows to forecast (H). Default: 1, or 0 with labels.", 0, "pred_len")
    label_len: int = _int(0, WINDOWS, "Last input rows repeated at the start of y (L).", 0, "label_len")
    batch_size: int = _int(32, WINDOWS, "Windows in a batch (B). Default: 32.", 1, "batch_size")
    mode: str = _choice(WINDOWS, "random sequential sliding rows", "How windows tile the rows.")
    stride: int = _int(1, WINDOWS, "Rows between training windows. Default: S; 1 when sliding.", 1)
    eval_stride: int = _int(1, WINDOWS, "Rows between val and test windows. Default: min(stride, H).", 1)
    offset: int | None = _int(None, WINDOWS, "Pin the offset that is otherwise drawn each epoch.")
    drop_last: bool = _switch(False, WINDOWS, "Leave out the short last batch of a training epoch.")

    split: tuple[Any, ...] = _text(
        BORDERS,
        "PARTS",
        "Fractions, row counts, or the first ISO moment of val and of test. Default: 0.7,0.1,0.2.",
        (0.7, 0.1, 0.2),
    )
    embargo: int = _int(0, BORDERS, "Rows at the start of val and test that are never forecast.")
    shuffle: str = _choice(BORDERS, "windows batches none", "What training shuffles; none when sequential.")
    shuffle_buffer: int | None = _int(None, BORDERS, "Shuffle through a buffer of this size.", 1)
    reshuffle: bool = _switch(True, BORDERS, "Draw a new order and offset each epoch.", "no_reshuffle")
    seed: int = _int(0, BORDERS, "Seed of every order and offset. Default: 0.")

    time: tuple[str, ...] = _columns(COLUMNS, "Time column, several to join, or none. Default: the dates.")
    features: tuple[str, ...] = _columns(COLUMNS, "Columns of x. Default: numeric ones with no other role.")
    target: tuple[str, ...] = _columns(COLUMNS, "Columns of y. Default: the features.")
    exclude: tuple[str, ...] = _columns(COLUMNS, "Columns to leave out of the default features.")
    known: tuple[str, ...] = _columns(COLUMNS, "Columns known in advance, appended to the marks.")
    static: tuple[str, ...] = _columns(COLUMNS, "Columns that are constant in a series.")
    categorical: tuple[str, ...] = _columns(COLUMNS, "Columns to code by a vocabulary fitted on train.")

    id: tuple[str, ...] = _columns(SERIES, "Columns that name the series of each row.")
    group: str | None = _text(SERIES, "COL", "Column that gathers series into one ragged sample.")
    split_by: str = _choice(SERIES, "time each series", "Where borders fall; series with labels and --id.")
    label_column: tuple[str, ...] = _columns(SERIES, "Make y the label of the window's last row.")
    label_file: str | None = _text(SERIES, "FILE", "Take the labels from a file, row for row.")

    scaler: str = _choice(SCALING, "minmax standard robust maxabs none", "Fitted on training rows.")
    scale_by: str = _choice(SCALING, "all series", "One scaler for all rows, or one per series.")
    scaler_from: str | None = _text(SCALING, "FILE", "Reuse a saved scaler.json.")
    dtype: str = _choice(SCALING, "float32 float64", "Type of the tensors.")
    marks: str = _choice(SCALING, "timef int cyclic none", "Calendar encoding; none without dates.")
    mark_freq: str | None = _text(SCALING, "STEP", "Choose the marks of this step, not of the data's.")

    freq: str | None = _text(CLEANING, "STEP", "The step, such as 15min, h, D, B, W or M. Default: inferred.")
    resample: str | None = _text(CLEANING, "STEP", "Average the readings into bins of this step.")
    tz: str | None = _text(CLEANING, "ZONE", "Time zone of the wall clock, such as Europe/Berlin.")
    duplicates: str = _choice(CLEANING, "error first last mean keep", "Rows that share a timestamp.")
    gaps: str = _choice(CLEANING, "break fill ignore error", "Holes in the time axis.")
    missing: str = _choice(CLEANING, "drop ffill mean keep error", "Missing and infinite cells.")
    max_fill: int = _int(0, CLEANING, "Longest hole that is filled, in rows. Default: S.")

    sep: str | None = _text(READING, "CHAR", "Field separator; also tab or space.")
    decimal: str | None = _text(READING, "CHAR", "Decimal mark: a point or a comma.")
    thousands: str | None = _text(READING, "CHAR", "Thousands mark.")
    encoding: str | None = _text(READING, "NAME", "Text encoding, if not UTF-8, UTF-16 or cp1252.")
    skip_rows: int | None = _int(None, READING, "Lines to skip at the top of the file.")
    header: bool | None = _switch(None, READING, "Whether a line names the columns.", "no_header")
    time_format: str | None = _text(READING, "FORMAT", "A strptime format, epoch-s, epoch-ms or excel.")
    dayfirst: bool | None = _switch(None, READING, "How to read 03/04/2022.", "monthfirst")
    na: tuple[str, ...] = _option((), Flag(READING, "One more missing marker; repeatable.", "texts", "VALUE"))
    skip_bad_rows: bool = _switch(False, READING, "Leave out malformed rows and count them.")

    format: str = _choice(OUTPUT, "npz parquet", "Shard format.")
    epochs: int = _int(1, OUTPUT, "Training epochs to write as shards. Default: 1.", 1)
    shards: bool = _switch(True, OUTPUT, "Write shards beside the rows.", "no_shards")
    shard_size: int = _text(OUTPUT, "SIZE", "Largest shard. Default: 64MB.", 64_000_000)
    compress: bool = _switch(False, OUTPUT, "Compress the shards.")

    @property
    def length(self) -> int:
        """Rows that one window covers."""
        return self.steps + self.predict

    @property
    def labelled(self) -> bool:
        return bool(self.label_column or self.label_file)

    @property
    def masked(self) -> bool:
        return self.gaps == "fill" or self.missing in ("ffill", "mean", "keep")

    def to_json(self) -> dict[str, Any]:
        plain = {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self).items()}
        # A manifest holds no path: these two files are known by name, size and hash.
        for name in ("label_file", "scaler_from"):
            plain[name] = plain[name] and str(plain[name]).rpartition("/")[2]
        return plain

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        known: dict[str, Any] = {name: saved[name] for name in flags(cls) if name in saved}
        known |= {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        return cls(**known)


@dataclass(frozen=True)
class Execution:
    """How a job runs. None of it changes a byte of the output."""

    out: str | None = _text(OUTPUT, "DIR", "Folder or URL to write. Default: the input's stem + .seqcut.")
    force: bool = _switch(False, OUTPUT, "Replace another dataset in that folder.")
    dry_run: bool = _switch(False, OUTPUT, "Report shapes, counts and bytes; write nothing.")
    strict: bool = _switch(False, CLEANING, "Fail if a gap or a missing cell costs a window.")
    jobs: int | None = _int(None, OUTPUT, "Threads. Default: the cores.", 1)
    scheduler: str | None = _text(OUTPUT, "ADDRESS", "Parse and write on this Dask cluster.")
    json: bool = _switch(False, OUTPUT, "Print the manifest, not the path.")
    quiet: bool = _switch(False, OUTPUT, "Hide progress and the summary, but not notices.")


@dataclass(frozen=True)
class Bundles:
    """Options that stand for other options."""

    preset: str | None = _option(
        None, Flag(WINDOWS, "Match the Time-Series-Library loader.", "choice", "NAME", tuple(PRESETS))
    )
    config: str | None = _text(OUTPUT, "FILE", "TOML file with these flags as keys; flags win.")


def flags(*declarations: type) -> dict[str, Flag]:
    return {f.name: f.metadata["flag"] for declaration in declarations for f in fields(declaration)}


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


FLAGS = flags(Options, Execution, Bundles)
