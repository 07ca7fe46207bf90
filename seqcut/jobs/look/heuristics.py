"""The options that someone who knows such tables would add, and that ``split`` never assumes."""

import posixpath
import re
from pathlib import PurePosixPath

import numpy as np

from seqcut.core.report import notice
from seqcut.core.step import DAY, Step, days
from seqcut.jobs.look.suggest import Given
from seqcut.prepare.clean.cells import constant_features
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.table import spacing

_EXAMINED_ROWS = 100_000


def of_layout(cleaned: CleanTable, given: Given, paths: list[str]) -> Given:
    """Return the options that say where the series and the time are, in a table that names neither."""
    roles = cleaned.info.roles
    shuffled = not cleaned.axis.regular and 10 * cleaned.counts["out_of_order_rows"] > len(cleaned.table)
    if not roles.ids and len(paths) > 1 and shuffled:
        # Each file has a clock of its own, and sorting has shuffled them into one another.
        found = series_from_paths(paths, given)
        return found and found | {"duplicates": None}
    if roles.time or roles.ids or "time" in given or "wide" in given:
        return {}
    if len(paths) > 1:
        return series_from_paths(paths, given)
    if "features" not in given and _has_more_numbered_columns_than_rows(cleaned):
        return {"wide": "rows"}
    if _begins_with_unit_and_cycle(cleaned):
        notice(f"{roles.features[0]} looks like the number of a unit, and {roles.features[1]} like its cycle")
        return {"id": roles.features[:1], "time": roles.features[1:2]}
    return {}


def _has_more_numbered_columns_than_rows(cleaned: CleanTable) -> bool:
    columns = cleaned.info.schema.columns
    numbered = sum(bool(re.fullmatch(r"\D*\d+", column.name)) for column in columns)
    return cleaned.info.writing.header and numbered > max(len(cleaned.table), len(columns) / 2, 4)


def _begins_with_unit_and_cycle(cleaned: CleanTable) -> bool:
    """Return whether the first column stands still while the second counts, and the count restarts when it moves."""
    values = cleaned.table.values[:_EXAMINED_ROWS, :2]
    if len(cleaned.info.roles.features) <= 2 or (values % 1 != 0).any():
        return False
    moves, counts = np.diff(values[:, 0]) != 0, np.diff(values[:, 1])
    return bool(0 < 4 * moves.sum() < len(moves) and (counts[moves] < 0).all() and (counts[~moves] == 1).mean() > 0.95)


def series_from_paths(paths: list[str], given: Given) -> Given:
    """Return the options that make a series of each file, named by the parts of its path that differ."""
    if "from_path" in given or not all(paths):
        return {}
    files = [PurePosixPath(path) for path in paths]
    common = len(PurePosixPath(posixpath.commonpath([file.parent for file in files])).parts)
    depths = [len(file.parts) - common for file in files]
    names = [*(f"folder{n or ''}" for n in reversed(range(min(depths) - 1))), "file"]
    endings = {"".join(file.suffixes[-1:]) for file in files}
    pattern = "/".join(f"{{{name}}}" for name in names) + (endings.pop() if len(endings) == 1 else "")
    return {"from_path": pattern, "id": (*names, *given.get("id", ()))}


def of_values(cleaned: CleanTable, given: Given) -> Given:
    """Return a grid for stamps that keep to none, and the columns to leave out for holding nothing or one number."""
    more: Given = {}
    if cleaned.gaps.scatter:
        more |= {"snap": True}
    elif not cleaned.axis.regular and cleaned.gaps.off_grid:
        step = spacing.made_round(spacing.typical(cleaned.table)[0], cleaned.axis.clock.kind == "counter")
        more |= {"resample": str(step).replace(",", ""), "freq": None}
    elif "freq" not in given and "resample" not in given and _has_stray_weekends(cleaned):
        more |= {"freq": "B"}
    features = cleaned.info.roles.features
    empty = [name for name in features if cleaned.missing.get(name) == len(cleaned.table)]
    useless = [
        name
        for name in (*constant_features(cleaned.table, cleaned.info), *empty)
        if name not in given.get("target", ())
    ]
    if useless and len(useless) < len(features) and "features" not in given:
        more |= {"exclude": (*given.get("exclude", ()), *useless)}
    return more


def _has_stray_weekends(cleaned: CleanTable) -> bool:
    """Return whether daily rows keep to business days, but for a few."""
    weekend = ~np.is_busday(days(cleaned.table.wall(slice(0, _EXAMINED_ROWS))))
    return cleaned.axis.step == Step("wall", DAY) and cleaned.gaps.count > 2 and 0 < weekend.mean() < 0.08
