"""The probe of an exported recipe: a small table of invented rows, and the tensors that the recipe makes of it.

``export`` saves the probe, and ``verify`` replays it to check that the recipe still gives the same tensors.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.load.batches import WindowList
from seqcut.load.exported import OpenedRecipe
from seqcut.load.opened import OpenedDataset
from seqcut.make.apply import apply
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import captured
from seqcut.options.declare import flags
from seqcut.options.split import Options
from seqcut.options.table import Reading
from seqcut.recipe.recipe import Recipe
from seqcut.store.manifest import Json
from seqcut.table.series import id_cells
from seqcut.time import zones
from seqcut.time.step import COUNT, SECOND
from seqcut.windows.spec import WindowSpec

_MOST_CELLS = 4000  # If a window has more cells than this, the probe uses a shorter window.
_TIME = "probe time"
_START = 1_583_020_800 * SECOND  # 1 March 2020
# The probe is one long table with a row for each step, so nothing has to be read, reshaped or joined.
_RESET_OPTIONS = (
    *(name for name in flags(Reading) if name != "tz"), "join", "where", "rename", "from_path", "resample", "agg",
    "snap", "freq", "part_size", "origin", "as_of", "ahead", "pivot", "lags", "rolling", "duplicates",
)  # fmt: skip


def make_probe(opened: OpenedDataset) -> Json:
    """Return a probe for a dataset's recipe: any changed window sizes, the input columns and the expected arrays."""
    options = opened.manifest.options
    window = options.window
    sizes: dict[str, Any] = {}
    if window.length * len(opened.recipe.roles.inputs) > _MOST_CELLS:
        sizes = {
            "steps": min(window.steps, 4 + max(opened.design.delays.values(), default=0)),
            "lead": min(window.lead, 1),
        }
        if options.anchor == "season":
            sizes["season"] = min(opened.season, sizes["steps"])
        sizes |= {"predict": min(window.horizon, 2), "label_len": min(window.overlap, 1)}
    ids = opened.recipe.ids
    # A panel's window holds every series. In other layouts the first and the last series are enough.
    if not opened.design.has_series_axis and len(ids) > 2:
        ids = [ids[0], ids[-1]]
    columns = _invent_columns(opened.recipe, list(ids), replace(options, **sizes).window)
    arrays = replay(opened, {"window": sizes, "input": columns})
    return {"window": sizes, "input": columns, "arrays": {name: array.tolist() for name, array in arrays.items()}}


def replay(opened: OpenedDataset, probe: Json) -> Arrays:
    """Apply the recipe to the probe's input, and return the resulting tensors."""
    recipe = opened.recipe
    columns = dict(probe["input"])
    changes = {name: getattr(Options, name) for name in _RESET_OPTIONS} | probe["window"]
    changes["time"] = (_TIME,) if _TIME in columns else ("none",)
    changes["not_na"] = ("all",)
    if probe["window"]:
        changes |= {"min_steps": 1 if opened.manifest.options.min_steps else None, "mode": "sliding"}
    if recipe.axis.clock.kind == "dates":
        columns[_TIME] = pa.array(columns[_TIME], pa.timestamp("us", "UTC" if recipe.axis.clock.zone else None))
    options = replace(opened.manifest.options, **changes)
    columns |= _without_unpublished_cells(columns, recipe, options.window)
    stand_in = OpenedDataset(opened.folder, replace(opened.manifest, options=options))
    roles = replace(recipe.roles, time=(_TIME,) if _TIME in columns else ())
    axis = replace(recipe.axis, clock=replace(recipe.axis.clock, closes_at_midnight=False))
    stand_in.recipe = recipe.with_settings(roles=roles, axis=axis, spelling=None, units={}, opening_hours=None)
    with captured():
        built = apply(stand_in, pa.table(columns), last=True, since=None, at=None, given={}, in_memory=True)
    arrays = WindowList(OpenedDataset(built.folder, built.manifest), "test", 0).together()
    # JSON has no NaN. The masks mark those cells.
    return {name: np.nan_to_num(array) for name, array in arrays.items()}


def _without_unpublished_cells(columns: dict[str, Any], recipe: Recipe, window: WindowSpec) -> dict[str, list[Any]]:
    """Return the columns of ``--delay`` with their last inputs blank, as they would be in a live file."""
    rows = _rows_per_series(recipe, window)
    return {
        name: [None if number % rows >= window.steps - late else cell for number, cell in enumerate(columns[name])]
        for name, late in recipe.roles.delayed
    }


def _rows_per_series(recipe: Recipe, window: WindowSpec) -> int:
    """Return how many rows a series has in the probe. The rows to forecast are needed only for known columns."""
    return window.length if recipe.roles.known else window.steps


def check(opened: OpenedRecipe) -> None:
    """Refuse a recipe whose probe gives other tensors than those in its file."""
    actual = replay(opened, opened.probe)
    expected = opened.probe["arrays"]
    for name in sorted({*actual, *expected}):
        computed = np.asarray(actual.get(name, ()), np.float64)
        saved = np.asarray(expected.get(name, ()), np.float64)
        # Logarithms and sines may differ in their last digit from one machine to the next.
        if computed.shape != saved.shape or not np.allclose(computed, saved, rtol=1e-6, atol=1e-6):
            raise SeqcutError(
                f"{opened.folder.name} gives another {name} for its probe here than where it was exported"
            )


def _invent_columns(recipe: Recipe, ids: list[str], window: WindowSpec) -> dict[str, list[Any]]:
    """Return the columns of an invented table that has one window's rows for each series in ``ids``."""
    roles = recipe.roles
    rows = _rows_per_series(recipe, window)
    series, row = np.divmod(np.arange(max(len(ids), 1) * rows), rows)
    columns: dict[str, list[Any]] = {}
    parts = [id_cells(name, len(roles.ids)) for name in ids]
    for place, name in enumerate(roles.ids):
        columns[name] = [parts[number][place] for number in series]
    if recipe.axis.clock.kind == "counter":
        columns[_TIME] = (recipe.axis.step.advance(np.zeros_like(row), row) / COUNT).tolist()
    elif recipe.axis.clock.kind == "dates":
        start = np.full(len(row), _START)
        zone = recipe.axis.clock.zone
        offsets = zones.offsets(start, zone) if zone else None
        columns[_TIME] = zones.later(start, offsets, recipe.axis, row + 1)[0].tolist()
    for place, name in enumerate(name for name in recipe.for_new_data().roles.inputs if name not in columns):
        pattern = series + place + (0 if name in roles.static else row)
        cells = _invent_cells(recipe, name, pattern, [ids[number] for number in series] if ids else [])
        future = (row >= window.steps) & (name not in roles.known + roles.static)
        columns[name] = [None if blank else cell for cell, blank in zip(cells, future, strict=True)]
    return columns


def _invent_cells(recipe: Recipe, name: str, pattern: Array, ids: list[str]) -> list[Any]:
    """Return invented cells for the column ``name``, one for each integer in ``pattern``.

    A coded column gets words from its vocabulary. Any other column gets scaled values between 0 and 1, converted to
    original units, so the cells are of a realistic size but copy no real reading. ``ids`` names each cell's series.
    """
    if name in recipe.roles.coded:
        words = recipe.vocabularies[name] or ["unseen"]
        return [words[number % len(words)] for number in pattern]
    fractions = (pattern * 0.381966 + 0.137) % 1
    return np.round(recipe.invert(fractions[:, None], [name], ids)[:, 0].clip(-1e30, 1e30), 6).tolist()
