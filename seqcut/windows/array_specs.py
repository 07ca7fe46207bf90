"""The arrays that a batch can hold: where each comes from, which rows it covers, and what its axes are."""

from typing import NamedTuple

from seqcut.windows.spec import WindowSpec

# The first axis counts windows or samples. The two differ only with --group, where a sample has a window per member.
WINDOW, SAMPLE = "window", "sample"
STEP, SERIES, COLUMN = "step", "series", "column"
INPUTS, OUTPUTS = "inputs", "outputs"
# The tasks. Each has its arrays below, and its baselines and scores in seqcut.scoring.tasks.
FORECAST, LABEL_WINDOWS, LABEL_ROWS, IMPUTE = "forecast", "label windows", "label rows", "impute"

# The layouts. A window holds one series, the series of one group, or all series along a separate axis.
SINGLE, GROUP, PANEL = "single", "group", "panel"


class ArraySpec(NamedTuple):
    """The description of one array of a batch."""

    name: str
    axes: tuple[str, ...]
    sources: tuple[str, ...] = ()  # the arrays of rows/ that the array may be cut from; the first that exists is used
    span: str | None = None  # which of a window's rows the array covers: INPUTS or OUTPUTS
    columns: str | None = None  # the key of the manifest's "columns" that names the array's last axis
    scaled: bool = False  # whether the dataset's scaler was applied to the array's columns
    is_mask: bool = False

    @property
    def has_steps(self) -> bool:
        """Whether the array has a time axis."""
        return STEP in self.axes

    @property
    def per_sample(self) -> bool:
        """Whether a dataset of groups has one item of this array for each sample, rather than for each member."""
        return self.axes[0] == SAMPLE

    def rows(self, window: WindowSpec) -> tuple[slice, ...]:
        """Return the ranges of rows that the array covers, counted from the window's start."""
        if self.span == INPUTS:
            return (window.inputs,)
        return window.outputs


_OVER_TIME = (WINDOW, STEP, COLUMN)

X = ArraySpec("x", _OVER_TIME, ("features",), INPUTS, "features", scaled=True)
X_MARK = ArraySpec("x_mark", _OVER_TIME, ("marks",), INPUTS, "marks", scaled=True)
X_MASK = ArraySpec("x_mask", _OVER_TIME, ("features_mask",), INPUTS, "features", is_mask=True)
# Targets are stored apart only where they differ from the features.
Y = ArraySpec("y", _OVER_TIME, ("targets", "features"), OUTPUTS, "targets", scaled=True)
Y_MARK = ArraySpec("y_mark", _OVER_TIME, ("marks",), OUTPUTS, "marks", scaled=True)
Y_MASK = ArraySpec("y_mask", _OVER_TIME, ("targets_mask", "features_mask"), OUTPUTS, "targets", is_mask=True)
Y_CENTER = ArraySpec("y_center", (WINDOW, COLUMN), columns="targets")
Y_SCALE = ArraySpec("y_scale", (WINDOW, COLUMN), columns="targets")
Y_ANCHOR = ArraySpec("y_anchor", _OVER_TIME, (), OUTPUTS, "targets")
LABEL = ArraySpec("y", (SAMPLE, COLUMN), ("labels",), columns="labels")  # Classes lack the last axis.
ROW_LABELS = ArraySpec("y", (WINDOW, STEP), ("labels",), INPUTS, "labels")
_FOR_EVERY_TASK = (
    ArraySpec("start_end", (SAMPLE, "edge")),
    ArraySpec("start", (SAMPLE,)),
    ArraySpec("series", (WINDOW,)),
    ArraySpec("reset", (SAMPLE,)),
    ArraySpec("dataset", (SAMPLE,)),  # which dataset of a mix a sample comes from
    ArraySpec("static", (WINDOW, COLUMN), ("static",), columns="static", scaled=True),
)
# The order is that of the arrays in a shard.
_ARRAYS_BY_TASK = {
    FORECAST: (X, Y, X_MARK, Y_MARK, X_MASK, Y_MASK, Y_CENTER, Y_SCALE, Y_ANCHOR),
    LABEL_WINDOWS: (X, X_MARK, X_MASK, LABEL),
    LABEL_ROWS: (X, ROW_LABELS, X_MARK, X_MASK),
    IMPUTE: (X, X._replace(name="y"), X_MARK, X_MASK, X_MASK._replace(name="y_mask")),
}


def array_specs(task: str, single_rows: bool, panel: bool, known: bool) -> dict[str, ArraySpec]:
    """Return, by name, every array that the windows of a task can have.

    With ``single_rows``, each sample is one row and has no time axis. ``panel`` adds an axis of series. ``known`` says
    whether the dataset has columns that are known in advance.
    """
    specs = _ARRAYS_BY_TASK[task] + _FOR_EVERY_TASK
    if single_rows:
        specs = tuple(spec._replace(axes=(WINDOW, COLUMN)) if spec.has_steps else spec for spec in specs)
    if panel:
        specs = tuple(_with_series_axis(spec, known) for spec in specs if spec.name != "series")
    return {spec.name: spec for spec in specs}


def _with_series_axis(spec: ArraySpec, known: bool) -> ArraySpec:
    """Return an array's spec with the axis of series that a panel adds.

    Calendar marks are the same for all series, so the marks get that axis only if they include ``known`` columns.
    """
    if spec.columns is None or (spec.columns == "marks" and not known):
        return spec
    over_time = [STEP] if spec.has_steps else []
    over_columns = [COLUMN] if COLUMN in spec.axes else []
    return spec._replace(axes=(WINDOW, *over_time, SERIES, *over_columns))


def why_no_table(layout: str, task: str) -> str:
    """Return why windows of this layout and task cannot form a flat table, or an empty string if they can."""
    if layout != SINGLE:
        return f"a window of --{layout} holds several series"
    if task in (IMPUTE, LABEL_ROWS):
        return "y has a value for every input row"
    return ""
