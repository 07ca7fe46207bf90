"""All the options of ``split``: the table options, the window options, and the options for how the job runs."""

from dataclasses import field, fields, replace
from functools import cached_property
from typing import Any, Self

from seqcut.messages.locations import base_name
from seqcut.options import phrases
from seqcut.options.declare import (
    BORDERS,
    BUNDLES,
    CLEANING,
    OUTPUT,
    Flag,
    MaybeCount,
    Switch,
    Text,
    count,
    flags,
    option,
    option_group,
    switch,
    text,
)
from seqcut.options.table import Borders, Cleaning, Columns, Reading, Scaling, TableOptions
from seqcut.options.window import Output, Windows
from seqcut.windows.array_specs import GROUP, LABEL_ROWS, PANEL, SINGLE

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
class Options(Output, Reading, Cleaning, Scaling, Borders, Columns, Windows):
    """All that a user asks for. ``resolve`` builds it, with every default that depends on another option."""

    # The options that the user gave. Giving some, even at their default, accepts data that is otherwise refused.
    given: frozenset[str] = field(default=frozenset(), compare=False)
    reaches_back: bool = False  # whether val and test begin a window early, as in the loader that a preset copies

    @cached_property
    def delays(self) -> dict[str, int]:
        """By how many rows each column of ``--delay`` is late."""
        return dict(map(phrases.delay, self.delay))

    @property
    def layout(self) -> str:
        """Which series one window holds."""
        if self.group:
            return GROUP
        return PANEL if self.panel else SINGLE

    @property
    def numbers_its_rows(self) -> bool:
        """Whether the rows are samples whose time is their number in the file, so that any row may go to any split."""
        return self.mode == "rows" and self.time == ("none",) and not (self.id or self.start)

    @property
    def needs_all_rows_at_once(self) -> str | None:
        """The name of an option whose work cannot be divided among the parts of a table, if one is given."""
        return next((name for name in ("group", "balance", "weight", "as_of") if getattr(self, name)), None)

    def for_table(self) -> TableOptions:
        """Return the options that reading, cleaning and fitting need."""
        values = {name: getattr(self, name) for name in _TABLE_FIELDS if hasattr(self, name)}
        values |= {"independent_rows": self.mode == "rows", "labels_each_row": self.task == LABEL_ROWS}
        if self.task == LABEL_ROWS:
            values["label_type"] = "class"
        return TableOptions(**values, split_seed=self.seed, window_rows=self.window.length)

    def for_new_data(self) -> Self:
        """Return the options under which all rows are test, and nothing is chosen or fitted for training."""
        unused = {name: getattr(Options, name) for name, flag in FLAGS.items() if flag.training}
        unused |= {"fold_ends_sooner": 0, "fold_of_series": (), "fixed_span": False, "reaches_back": False}
        if self.wide == "columns":  # A column that only training uses must not become a series.
            conditions = filter(None, (self.val_where, self.test_where, self.train_where))
            unused["exclude"] = (
                *self.exclude,
                *(phrases.condition(text, "").column for text in conditions),
                *filter(None, [self.weight]),
            )
        return replace(self, **unused, split=(0.0, 0.0, 1.0), split_by="each")

    def to_json(self) -> dict[str, Any]:
        """Return every option, as the manifest lists them."""
        plain = {each.name: getattr(self, each.name) for each in SAVED}
        plain |= {name: list(value) for name, value in plain.items() if isinstance(value, tuple)}
        # A manifest holds no path: these files are known by name, size and hash.
        plain["label_file"] = self.label_file and base_name(self.label_file)
        plain["join"] = list(map(base_name, self.join))
        return plain

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """Return the options that a manifest lists."""
        values: dict[str, Any] = {each.name: saved[each.name] for each in SAVED}
        values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values)


@option_group
class Execution:
    """How a job runs. None of it changes a byte of the output."""

    out: Text = text(OUTPUT, "DIR", "The folder or URL to write. Default: farm.seqcut for farm.csv.")
    force: Switch = switch(False, OUTPUT, "Replace another dataset that is in that folder.")
    dry_run: Switch = switch(False, OUTPUT, "Print the summary and the size, and write nothing.")
    strict: Switch = switch(
        False, CLEANING, "Fail if a gap or a missing cell costs a window, or if a series has no window."
    )
    fail_on_warning: Switch = switch(False, OUTPUT, "Fail, and write nothing, if there is any warning.")
    jobs: MaybeCount = count(None, OUTPUT, "How many threads to use. Default: one for each core.", 1)
    scheduler: Text = text(
        OUTPUT, "ADDRESS", "Work on this Dask cluster. With --part-size, the cluster does the whole job."
    )
    json: Switch = switch(False, OUTPUT, "Print the manifest in place of the path.")
    quiet: Switch = switch(False, OUTPUT, "Hide the progress and the summary. Notices and warnings are still printed.")


@option_group
class Bundles:
    """Options that stand for other options."""

    preset: Text = option(
        None,
        Flag(
            BUNDLES,
            "Use the options that reproduce the loader of the Time-Series-Library.",
            "choice",
            "NAME",
            tuple(PRESETS),
        ),
    )
    folds: MaybeCount = count(
        None, BORDERS, "Write N datasets for cross-validation, as OUT/fold-0, OUT/fold-1 and so on.", 2
    )
    fold_step: MaybeCount = count(
        None, BORDERS, "How many rows later each fold ends than the last. Default: the size of the last split.", 1
    )
    like: Text = text(
        BUNDLES,
        "DIR",
        "Take the options, the scaler and the numbers of series and categories from this dataset or recipe.",
    )
    refit: Switch = switch(False, BUNDLES, "With --like, fit the scaler again.")
    config: Text = text(BUNDLES, "FILE", "Read flags from this TOML file. Flags on the command line win.")


FLAGS = flags(Options, Execution, Bundles)
SAVED = [each for each in fields(Options) if each.compare]
_TABLE_FIELDS = [each.name for each in fields(TableOptions)]

# The options that make recut fit and scale the table again when they change.
REFITTING = (*flags(Scaling), "split", "split_by", "delay")
# The options that recut may change. --weight can name only the column that the parent dataset has as its weight.
RECUT_OPTIONS = (
    *REFITTING,
    *flags(Windows, Output),
    "weight",
    "embargo",
    "max_fill",
    *(n for n in flags(Execution) if n != "scheduler"),
)
# The options that apply may change: how to read the new files, and how to write.
APPLY_OPTIONS = (
    *flags(Reading), "label_file", "join", "from_path", "rename", "time", "resample", "duplicates", "gaps",
    "missing", "max_fill", "eval_stride", "eval_from", "hide", "format", "shards", "part_size", "compress",
    *flags(Execution),
)  # fmt: skip
