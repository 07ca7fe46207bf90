"""The options that decide how a table is cut into windows, and how the windows are written.

``recut`` may change any of them.
"""

from collections.abc import Iterable
from functools import cached_property

from seqcut.options.declare import (
    ORDER,
    OUTPUT,
    SERIES,
    TREES,
    WINDOWS,
    Choice,
    Count,
    MaybeCount,
    Option,
    Switch,
    Text,
    choice,
    count,
    maybe,
    option_group,
    switch,
    text,
    training,
)
from seqcut.windows.array_specs import FORECAST, IMPUTE, LABEL_ROWS, LABEL_WINDOWS
from seqcut.windows.spec import WindowSpec


@option_group
class Windows:
    """The size of a window, and the order of an epoch."""

    steps: Count = count(
        0, WINDOWS, "How many rows a window reads (S). Required, except with --mode rows.", 1, "seq_len"
    )
    predict: Count = count(
        1,
        WINDOWS,
        "How many rows a window forecasts (H). Default: 1, or 0 with labels, --hide or --mode rows.",
        0,
        "pred_len",
    )
    label_len: Count = count(
        0,
        WINDOWS,
        "Begin y with the last N input rows (L), for a decoder. This has nothing to do with labels.",
        0,
        "label_len",
    )
    lead: Count = count(0, WINDOWS, "Leave N rows between the inputs and the forecast rows (G).")
    batch_size: Count = count(32, WINDOWS, "How many windows a batch holds (B). Default: 32.", 1, "batch_size")
    mode: Choice = choice(
        WINDOWS,
        "random sequential sliding rows",
        "Which windows an epoch holds. random draws a sample, sequential continues each window in the next batch, "
        "sliding takes them all, and rows makes each row a sample.",
    )
    stride: Count = count(
        1,
        WINDOWS,
        "How many rows later each training window starts than the last. Default: --steps, or 1 with --mode sliding.",
        1,
    )
    eval_stride: Count = count(
        1,
        WINDOWS,
        "The same for val and test. Default: --predict, or a little less so that the windows begin at every hour and "
        "weekday in turn, but 1 with --mode sliding, and --stride with --mode sequential.",
        1,
    )
    eval_from: Choice = choice(
        WINDOWS,
        "end start both",
        "From which end the windows of val and test are laid out. The default becomes start with --mode sequential "
        "or a preset, and both with --hide or --label-rule each.",
    )
    offset: MaybeCount = count(
        None,
        WINDOWS,
        "Begin the training windows N rows into the data in every epoch. Default: each epoch draws its own.",
    )
    drop_last: Switch = switch(False, WINDOWS, "Leave out the last batch of a training epoch if it is not full.")
    shuffle: Choice = choice(
        ORDER, "windows batches none", "What is shuffled in training. With --mode sequential nothing is."
    )
    shuffle_buffer: MaybeCount = count(
        None, ORDER, "Shuffle through a buffer of this many windows, as tf.data does.", 1
    )
    reshuffle: Switch = switch(
        True, ORDER, "Whether each epoch has an order and an offset of its own. Default: yes.", "no_reshuffle"
    )
    seed: Count = count(0, ORDER, "The seed of all that is drawn at random. Default: 0.")

    jitter: Switch = training(
        switch(
            False,
            WINDOWS,
            "Whether each training window draws its own start, so that they begin at all hours. "
            "Default: yes in random mode.",
            "no_jitter",
        )
    )
    origin: Text = text(
        WINDOWS,
        "WHEN",
        "Keep only the windows whose forecast begins then, such as 00:00, Mon or 'Mon 06:00'. The word end keeps "
        "each series' last window.",
    )
    min_steps: MaybeCount = count(
        None, WINDOWS, "Also cut windows that have as few as N input rows, and pad them with zeros.", 1
    )
    balance: Text = training(
        maybe(ORDER, "class series", "Draw training windows in equal shares from each class, or from each series.")
    )
    label_rule: Choice = choice(
        SERIES,
        "last majority max pure each",
        "Which label a window gets from those of its rows. each keeps one for every row.",
    )
    hide: Option[str | float, float | None] = text(
        WINDOWS, "P", "Hide this share of the cells of x, such as 0.25, for a model to fill in."
    )

    anchor: Text = maybe(
        TREES,
        "last season",
        "Subtract the last input, or the input of a season before, from y. Trees need this to follow a trend.",
    )
    season: MaybeCount = count(
        None, TREES, "How many rows a season has. Default: a day, a week or a year, by the time step.", 1
    )
    lags: Option[str | int | Iterable[int], tuple[int, ...]] = text(
        TREES, "N,N", "Which inputs ds.table holds, where 1 is the last. Default: all.", ()
    )
    rolling: Option[str | int | Iterable[int], tuple[int, ...]] = text(
        TREES, "N,N", "Add to ds.table the mean, std, min and max of the last N inputs.", ()
    )
    # Whether jitter and weights draw their windows as in formats 1 to 4. Epochs are cut on demand, so a dataset must
    # keep the rules of the format that it was written in.
    old_draws: bool = False

    @property
    def task(self) -> str:
        """What ``y`` holds."""
        if self.predict:
            return FORECAST
        if self.hide is not None:
            return IMPUTE
        if self.label_rule == "each":
            return LABEL_ROWS
        return LABEL_WINDOWS

    @cached_property
    def window(self) -> WindowSpec:
        """The geometry of a window."""
        padding = self.steps - (self.min_steps or self.steps)
        return WindowSpec(self.steps, self.predict, self.label_len, padding, self.lead)


@option_group
class Output:
    """Which files are written."""

    format: Choice = choice(
        OUTPUT, "npz parquet parquet-lists table", "The format of the shards. table writes the flat table for trees."
    )
    epochs: Count = training(
        count(
            1,
            OUTPUT,
            "How many training epochs to write as shards. The loader can cut any epoch without them. Default: 1.",
            1,
        )
    )
    shards: Switch = switch(
        True,
        OUTPUT,
        "Whether to write the windows out as shards, which can be read without seqcut. Default: yes.",
        "no_shards",
    )
    shard_size: Option[str | int, int] = text(OUTPUT, "SIZE", "The largest size of a shard. Default: 64MB.", 64_000_000)
    part_size: Option[str | int, int | None] = text(
        OUTPUT, "SIZE", "Store the rows in parts of this size, such as 256MB."
    )
    compress: Switch = switch(False, OUTPUT, "Compress the shards.")

    @property
    def has_window_shards(self) -> bool:
        """Whether the windows are written as arrays, which loaders can read."""
        return self.shards and self.format != "table"
