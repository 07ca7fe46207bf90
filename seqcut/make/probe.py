"""The probe of an exported recipe: a small table of invented rows, and the tensors that it has to give."""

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

_MOST_CELLS = 4000  # in one window. The probe of a larger one has fewer rows.
_TIME = "probe time"
_START = 1_583_020_800 * SECOND  # 1 March 2020
# The probe is one long table with a row for each step, so nothing has to be read, reshaped or joined.
_UNUSED = (
    *(name for name in flags(Reading) if name != "tz"), "join", "where", "rename", "from_path", "resample", "agg",
    "snap", "freq", "part_size", "origin", "as_of", "ahead", "pivot", "lags", "rolling", "duplicates",
)  # fmt: skip


def made_for(opened: OpenedDataset) -> Json:
    """Return a probe for a dataset's recipe."""
    options, window = opened.manifest.options, opened.manifest.options.window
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
    if (
        not opened.design.has_series_axis
    ):  # A panel's window holds every series. Elsewhere the first and the last will do.
        ids = ids[:1] + ids[1:][-1:]
    table = _invented(opened.recipe, list(ids), replace(options, **sizes).window)
    arrays = replayed(opened, {"window": sizes, "input": table})
    return {"window": sizes, "input": table, "arrays": {name: array.tolist() for name, array in arrays.items()}}


def replayed(opened: OpenedDataset, probe: Json) -> Arrays:
    """Return the tensors that the recipe makes of the probe's input, here and now."""
    recipe, columns = opened.recipe, dict(probe["input"])
    changes = {name: getattr(Options, name) for name in _UNUSED} | probe["window"]
    changes["time"] = (_TIME,) if _TIME in columns else ("none",)
    if probe["window"]:
        changes |= {"min_steps": opened.manifest.options.min_steps and 1, "mode": "sliding"}
    if recipe.axis.clock.kind == "dates":
        columns[_TIME] = pa.array(columns[_TIME], pa.timestamp("us", "UTC" if recipe.axis.clock.zone else None))
    options = replace(opened.manifest.options, **changes)
    columns |= _as_published(columns, recipe, options.window)
    stand_in = OpenedDataset(opened.folder, replace(opened.manifest, options=options))
    roles = replace(recipe.roles, time=(_TIME,) if _TIME in columns else ())
    stand_in.recipe = recipe.with_settings(roles=roles, spelling=None, opening_hours=None)
    with captured():
        built = apply(stand_in, pa.table(columns), True, None, None, {}, in_memory=True)
    arrays = WindowList(OpenedDataset(built.folder, built.manifest), "test", 0).together()
    return {name: np.nan_to_num(array) for name, array in arrays.items()}  # JSON has no NaN, and the masks show it.


def _as_published(columns: dict[str, Any], recipe: Recipe, window: WindowSpec) -> dict[str, list[Any]]:
    """Return the late columns of a probe without their last inputs, which a live file does not have yet."""
    rows = _rows_of_a_series(recipe, window)
    return {
        name: [None if number % rows >= window.steps - late else cell for number, cell in enumerate(columns[name])]
        for name, late in recipe.roles.delayed
    }


def _rows_of_a_series(recipe: Recipe, window: WindowSpec) -> int:
    """Return how many rows a series has in the probe. The rows to forecast are needed only for known columns."""
    return window.length if recipe.roles.known else window.steps


def check(opened: OpenedRecipe) -> None:
    """Refuse a recipe whose probe gives other tensors than those in its file."""
    found, expected = replayed(opened, opened.probe), opened.probe["arrays"]
    for name in sorted({*found, *expected}):
        one, other = np.asarray(found.get(name, ()), np.float64), np.asarray(expected.get(name, ()), np.float64)
        # Logarithms and sines may differ in their last digit from one machine to the next.
        if one.shape != other.shape or not np.allclose(one, other, rtol=1e-6, atol=1e-6):
            raise SeqcutError(
                f"{opened.folder.name} gives another {name} for its probe here than where it was exported"
            )


def _invented(recipe: Recipe, ids: list[str], window: WindowSpec) -> dict[str, list[Any]]:
    """Return the columns of a table with one window's rows for each of these series."""
    roles, rows = recipe.roles, _rows_of_a_series(recipe, window)
    series, row = np.divmod(np.arange(max(len(ids), 1) * rows), rows)
    columns: dict[str, list[Any]] = {}
    parts = [id_cells(name, len(roles.ids)) for name in ids]
    for place, name in enumerate(roles.ids):
        columns[name] = [parts[number][place] for number in series]
    if recipe.axis.clock.kind == "counter":
        columns[_TIME] = (recipe.axis.step.advance(np.zeros_like(row), row) / COUNT).tolist()
    elif recipe.axis.clock.kind == "dates":
        start, zone = np.full(len(row), _START), recipe.axis.clock.zone
        offsets = zones.offsets(start, zone) if zone else None
        columns[_TIME] = zones.later(start, offsets, recipe.axis, row + 1)[0].tolist()
    for place, name in enumerate(name for name in recipe.for_new_data().roles.inputs if name not in columns):
        pattern = series + place + (0 if name in roles.static else row)
        cells = _cells(recipe, name, pattern, [ids[number] for number in series] if ids else [])
        future = (row >= window.steps) & (name not in roles.known + roles.static)
        columns[name] = [None if blank else cell for cell, blank in zip(cells, future, strict=True)]
    return columns


def _cells(recipe: Recipe, name: str, pattern: Array, ids: list[str]) -> list[Any]:
    """Return cells that lie in the range that a column had in training, at points that no real reading has chosen."""
    if name in recipe.roles.coded:
        words = recipe.vocabularies[name] or ["unseen"]
        return [words[number % len(words)] for number in pattern]
    shares = (pattern * 0.381966 + 0.137) % 1
    return np.round(recipe.invert(shares[:, None], [name], ids)[:, 0].clip(-1e30, 1e30), 6).tolist()
