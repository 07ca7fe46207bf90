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

    steps: Count = count(0, WINDOWS, "Input rows in a window (S). Required, except in rows mode.", 1, "seq_len")
    predict: Count = count(1, WINDOWS, "Rows to forecast (H). Default: 1, or 0 with labels.", 0, "pred_len")
    label_len: Count = count(0, WINDOWS, "Last input rows repeated at the start of y (L).", 0, "label_len")
    lead: Count = count(0, WINDOWS, "Rows between the inputs and the forecast rows (G).")
    batch_size: Count = count(32, WINDOWS, "Windows in a batch (B). Default: 32.", 1, "batch_size")
    mode: Choice = choice(WINDOWS, "random sequential sliding rows", "How windows tile the rows.")
    stride: Count = count(1, WINDOWS, "Rows between training windows. Default: S; 1 when sliding.", 1)
    eval_stride: Count = count(
        1, WINDOWS, "Rows between val and test windows. Default: up to H, and meeting every hour and weekday.", 1
    )
    eval_from: Choice = choice(WINDOWS, "end start both", "The end of a stretch from which val and test are tiled.")
    offset: MaybeCount = count(None, WINDOWS, "Pin the offset that is otherwise drawn each epoch.")
    drop_last: Switch = switch(False, WINDOWS, "Leave out the short last batch of a training epoch.")
    shuffle: Choice = choice(ORDER, "windows batches none", "What training shuffles; none when sequential.")
    shuffle_buffer: MaybeCount = count(None, ORDER, "Shuffle through a buffer of this size.", 1)
    reshuffle: Switch = switch(True, ORDER, "Draw a new order and offset each epoch.", "no_reshuffle")
    seed: Count = count(0, ORDER, "Seed of every order and offset. Default: 0.")

    jitter: Switch = training(
        switch(False, WINDOWS, "Start an epoch's windows at every hour. Default: on in random mode.", "no_jitter")
    )
    origin: Text = text(WINDOWS, "WHEN", "Only forecast from 00:00, Mon, 'Mon 06:00' or the end.")
    min_steps: MaybeCount = count(None, WINDOWS, "Pad windows that have at least N input rows.", 1)
    balance: Text = training(maybe(ORDER, "class series", "Draw training windows in equal shares."))
    label_rule: Choice = choice(SERIES, "last majority max pure each", "Which of its rows' labels a window gets.")
    hide: Option[str | float, float | None] = text(
        WINDOWS, "P", "Hide this share of the cells of x, for a model to fill in."
    )

    anchor: Text = maybe(TREES, "last season", "Make y a difference from the last input, or from a season before.")
    season: MaybeCount = count(None, TREES, "Rows in a season. Default: from the step.", 1)
    lags: Option[str | int | Iterable[int], tuple[int, ...]] = text(
        TREES, "N,N", "The inputs that a table holds, with 1 for the last. Default: all.", ()
    )
    rolling: Option[str | int | Iterable[int], tuple[int, ...]] = text(
        TREES, "N,N", "Add to a table the mean, std, min and max of so many last inputs.", ()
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

    format: Choice = choice(OUTPUT, "npz parquet parquet-lists table", "Shard format; table is flat, for trees.")
    epochs: Count = training(count(1, OUTPUT, "Training epochs to write as shards. Default: 1.", 1))
    shards: Switch = switch(True, OUTPUT, "Write shards beside the rows.", "no_shards")
    shard_size: Option[str | int, int] = text(OUTPUT, "SIZE", "Largest shard. Default: 64MB.", 64_000_000)
    part_size: Option[str | int, int | None] = text(
        OUTPUT, "SIZE", "Store the rows in parts of this size, such as 256MB."
    )
    compress: Switch = switch(False, OUTPUT, "Compress the shards.")

    @property
    def has_window_shards(self) -> bool:
        """Whether the windows are written as arrays, which loaders can read."""
        return self.shards and self.format != "table"
