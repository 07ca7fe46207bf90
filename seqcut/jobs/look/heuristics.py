"""The options that someone who knows such tables would add, and that ``split`` never assumes."""

import posixpath
import re
from pathlib import PurePosixPath

import numpy as np

from seqcut.core.report import notice
from seqcut.jobs.look.suggest import Given
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.table import spacing

_EXAMINED_ROWS = 100_000


def of_layout(cleaned: CleanTable, given: Given, paths: list[str]) -> Given:
    """Where the series and the time are, in a table that names neither."""
    roles, columns = cleaned.info.roles, cleaned.info.schema.columns
    if (
        not roles.ids
        and len(paths) > 1
        and not cleaned.axis.regular
        and 10 * cleaned.counts["out_of_order_rows"] > len(cleaned.table)
    ):
        # Each file has a clock of its own, and sorting has shuffled them into one another.
        found = series_from_paths(paths, given)
        return found and found | {"duplicates": None}
    if roles.time or roles.ids or "time" in given or "wide" in given:
        return {}
    if len(paths) > 1:
        return series_from_paths(paths, given)
    numbered = (
        sum(bool(re.fullmatch(r"\D*\d+", column.name)) for column in columns) if cleaned.info.writing.header else 0
    )
    if numbered > max(len(cleaned.table), len(columns) / 2, 4) and "features" not in given:
        return {"wide": "rows"}
    values = cleaned.table.values[:_EXAMINED_ROWS, :2]
    if values.shape[1] == 2 and len(roles.features) > 2 and (values % 1 == 0).all():
        # The first column stands still while the second counts, and when it moves on the count begins again.
        moves, counts = np.diff(values[:, 0]) != 0, np.diff(values[:, 1])
        if 0 < 4 * moves.sum() < len(moves) and (counts[moves] < 0).all() and (counts[~moves] == 1).mean() > 0.95:
            notice(f"{roles.features[0]} looks like the number of a unit, and {roles.features[1]} like its cycle")
            return {"id": roles.features[:1], "time": roles.features[1:2]}
    return {}


def series_from_paths(paths: list[str], given: Given) -> Given:
    """A series for each file, named by the parts of its path that differ."""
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
    """A grid for stamps that keep to none, and the markers of missing readings."""
    more: Given = {}
    if cleaned.gaps.scatter:
        more |= {"snap": True}
    elif not cleaned.axis.regular and cleaned.gaps.off_grid:
        step = spacing.made_round(spacing.typical(cleaned.table)[0], cleaned.axis.clock.kind == "counter")
        more |= {"resample": str(step).replace(",", ""), "freq": None}
    if cleaned.sentinels:
        more |= {"na": (*given.get("na", ()), *(f"{value:.10g}" for value in cleaned.sentinels))}
    return more
