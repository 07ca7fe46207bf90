"""``cat``: streaming a split as bytes, with one row for each window, or for each member of a group's sample."""

import json
import math
from collections.abc import Iterator
from typing import Any

from seqcut.arrays import Arrays, blocks
from seqcut.arrow import strings, to_arrow
from seqcut.engine.threads import on_all_cores
from seqcut.load import texts
from seqcut.load.exported import open_any
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.wording import quote
from seqcut.scoring.contexts import past_of
from seqcut.scoring.rows import rows_of
from seqcut.windows.array_specs import SERIES
from seqcut.windows.samples import per_member


def cat(
    location: str, split: str | None, epoch: int, to: str, unscaled: bool, rows: bool, contexts: bool, as_of: str | None
) -> Iterator[bytes]:
    """Return the bytes of one epoch's windows in the format ``to``, a block of windows at a time.

    With ``rows``, return the dataset's cleaned rows instead. With ``contexts``, return the inputs of each window as a
    long table.
    """
    if to not in _WRITERS:
        raise UsageError(f"--to cannot be {quote(to)}", "give --to jsonl, csv or arrow")
    opened = open_any(location)
    if rows and contexts:
        raise UsageError("--rows and --contexts each say what to print", "drop one")
    if epoch and (rows or contexts):
        raise UsageError("--epoch chooses among windows, which --rows and --contexts do not print", drop("epoch"))
    if rows:
        return getattr(rows_of(opened, split, as_of), to)()
    if as_of:
        raise UsageError("--as-of is for --rows, since each window is as it was known at its own moment", drop("as_of"))
    if contexts:
        return getattr(past_of(opened, split or "test"), to)()
    return _WRITERS[to](opened, _window_blocks(opened, split or "train", epoch, unscaled))


def _window_blocks(opened: OpenedDataset, split: str, epoch: int, unscaled: bool) -> Iterator[Arrays]:
    """Yield the epoch's windows a block at a time, with a row for each window or member."""
    windows = opened.epoch(split, epoch)  # This refuses an epoch that does not exist, also under --unscaled.
    if unscaled:
        windows = opened.real_cutter(split, epoch, "--unscaled")
    for part in blocks(windows.windows, _cells_in_a_sample(opened)):
        block = {
            name: array[:]
            for name, array in per_member(windows.take(part.start, part.stop), opened.design.arrays).items()
        }
        if unscaled and opened.manifest.facts.forecast and (horizon := opened.design.window.horizon):
            block["y"][:, -horizon:] = math.nan  # These rows are yet to come, and their stored zeros are no readings.
        if "sample" in block:
            block["sample"] += part.start
        yield block


def _cells_in_a_sample(opened: OpenedDataset) -> int:
    """Return about how many cells one sample has, counting all members if a sample is a group of series."""
    cells = sum(math.prod(array.shape) for array in opened.manifest.arrays.values())
    if not (opened.design.has_members and opened.has_rows):
        return cells
    groups = len(opened.planner("cat").index.timelines.first)
    return cells * math.ceil(len(opened.manifest.ids) / groups)


def _jsonl_bytes(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    ids = strings(map(json.dumps, opened.manifest.ids))

    def lines(block: Arrays) -> bytes:
        fields: list[Any] = []
        for name, array in block.items():
            cells = texts.number_cells(array, "null")
            for size in reversed(array.shape[1:]):
                cells = texts.joined(["[", texts.in_rows_of(cells, size), "]"])
            before = "," if fields else "{"
            fields += [f'{before}"{name}":', cells]
        if "series" in block:
            fields += [',"id":', ids.take(to_arrow(block["series"]))]
        return texts.lines(texts.joined([*fields, "}"]))

    return on_all_cores(lines, parts)


def _csv_bytes(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    ids = texts.csv_cells(opened.manifest.ids)

    def lines(numbered: tuple[int, Arrays]) -> bytes:
        number, block = numbered
        # Arrays with one value per window come first.
        arrays = dict(sorted(block.items(), key=lambda item: item[1].ndim > 1))
        header = []
        cells = []
        if "series" in block:
            header.append("id")
            cells.append(ids.take(to_arrow(block["series"])))
        for name, array in arrays.items():
            cells.append(texts.in_rows_of(texts.number_cells(array), array[0].size))
            if number == 0:
                header += _column_names(opened, name, array.shape[1:])
        header_line = texts.csv_line(header) if number == 0 else b""
        return header_line + texts.lines(texts.joined(cells, ","))

    return on_all_cores(lines, enumerate(parts))


def _column_names(opened: OpenedDataset, name: str, shape: tuple[int, ...]) -> list[str]:
    """Return a name for each cell of one window of an array, such as ``x[0].price``."""
    if not shape:
        return [name]
    if opened.design.arrays[name].has_steps:
        steps = [f"[{step}]" for step in range(shape[0])]
    else:
        steps = [""]
    columns = opened.manifest.array_columns()[name]
    if SERIES in opened.design.arrays[name].axes:
        columns = [f"{series}.{column}" for series in opened.manifest.ids for column in columns]
    return [f"{name}{step}.{column}" for step in steps for column in columns]


def _arrow_bytes(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    ids = strings(opened.manifest.ids)

    def columns(block: Arrays) -> dict[str, Any]:
        arrays = {name: to_arrow(array) for name, array in block.items()}
        if "series" in block:
            return arrays | {"id": ids.take(arrays["series"])}
        return arrays

    return texts.arrow_stream(map(columns, parts))


_WRITERS = {"jsonl": _jsonl_bytes, "csv": _csv_bytes, "arrow": _arrow_bytes}
