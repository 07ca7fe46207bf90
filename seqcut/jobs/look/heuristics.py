"""The options that someone who knows such tables would add, and that ``split`` never assumes."""

import posixpath
from pathlib import PurePosixPath

import numpy as np

from seqcut.core.step import DAY, Step, days
from seqcut.jobs.look.suggest import Given
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.table import spacing

_EXAMINED_ROWS = 100_000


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
    """Return a grid for stamps that keep to none, and the columns to leave out for holding nothing."""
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
    useless = [name for name in empty if name not in given.get("target", ())]
    if useless and len(useless) < len(features) and "features" not in given:
        more |= {"exclude": (*given.get("exclude", ()), *useless)}
    return more


def _has_stray_weekends(cleaned: CleanTable) -> bool:
    """Return whether daily rows keep to business days, but for a few."""
    weekend = ~np.is_busday(days(cleaned.table.wall(slice(0, _EXAMINED_ROWS))))
    return cleaned.axis.step == Step("wall", DAY) and cleaned.gaps.count > 2 and 0 < weekend.mean() < 0.08
