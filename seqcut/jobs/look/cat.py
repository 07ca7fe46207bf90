"""``cat``: a split as a stream of bytes, a row per window or per member of a group's sample."""

import io
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from seqcut.core.arrays import Array, Arrays, blocks
from seqcut.core.errors import UsageError, quote
from seqcut.core.finishing import blank
from seqcut.core.gather import has_steps, per_member
from seqcut.core.planner import Planner
from seqcut.jobs import texts
from seqcut.load.opened import OpenedDataset
from seqcut.load.units import shortest_inverse
from seqcut.store.arrow import strings, to_arrow


def cat(location: str, split: str, epoch: int, to: str, unscaled: bool) -> Iterator[bytes]:
    """One epoch in the format ``to``, a block of windows at a time."""
    if to not in _WRITERS:
        raise UsageError(f"--to cannot be {quote(to)}", "give --to jsonl, csv or arrow")
    opened = OpenedDataset.at(location)
    return _WRITERS[to](opened, _blocks(opened, split, epoch, unscaled))


def _blocks(opened: OpenedDataset, split: str, epoch: int, unscaled: bool) -> Iterator[Arrays]:
    options, manifest = opened.options, opened.manifest
    windows, own = opened.epoch(split, epoch), unscaled and options.scale_by == "window"
    if own:  # The rows hold the values before each window scaled them.
        rows = opened.rows("--unscaled")
        windows = Planner.of(rows, replace(options, scale_by="all")).cutter(rows, split, epoch)
    names, scalers = manifest.array_columns(), {}
    for name in names if unscaled else ():
        if not (name == "y" and options.labelled) and name not in ("y_center", "y_scale"):
            # A calendar mark may share its name with a scaled column.
            calendar = len(names[name]) - len(options.known) if "mark" in name else 0
            scalers[name] = opened.scaler.units([""] * calendar + names[name][calendar:], manifest.ids)
    width = sum(math.prod(array.shape) for array in manifest.arrays.values())
    members = (
        math.ceil(len(manifest.ids) / len(opened.planner("cat").index.timelines.first))
        if options.group and opened.has_rows
        else 1
    )

    def padding(part: slice) -> Array:
        return cutter.locator.padding(cutter.locate(part.start, part.stop)[0])

    if unscaled and options.padding:
        cutter = opened.cutter(split, epoch, "--unscaled")
    for part in blocks(windows.windows, width * members):
        block = {name: array[:] for name, array in per_member(windows.take(part.start, part.stop), options).items()}
        if options.group:
            block["sample"] += part.start
        for name, units in scalers.items():
            series = block["series"].reshape(-1, *[1] * (block[name].ndim - 2)) if "series" in block else 0
            block[name] = shortest_inverse(block[name], units.of(series))
        if scalers and options.padding:
            blank({name: block[name] for name in scalers if name != "static"}, padding(part), options)
        yield block


def _jsonl(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    ids = strings(map(json.dumps, opened.manifest.ids))
    for block in parts:
        fields: list[Any] = []
        for name, array in block.items():
            cells = texts.number_cells(array, "null")
            for size in reversed(array.shape[1:]):
                cells = texts.joined(["[", texts.in_rows_of(cells, size), "]"])
            fields += [f'{"," if fields else "{"}"{name}":', cells]
        if "series" in block:
            fields += [',"id":', ids.take(to_arrow(block["series"]))]
        yield texts.lines(texts.joined([*fields, "}"]))


def _csv(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    names, ids = opened.manifest.array_columns(), texts.csv_cells(opened.manifest.ids)
    for number, block in enumerate(parts):
        arrays = dict(sorted(block.items(), key=lambda item: item[1].ndim > 1))
        header, cells = ([], []) if "series" not in block else (["id"], [ids.take(to_arrow(block["series"]))])
        for name, array in arrays.items():
            cells.append(texts.in_rows_of(texts.number_cells(array), array[0].size))
            if number == 0:
                steps = [f"[{step}]" for step in range(array.shape[1])] if has_steps(name, opened.options) else [""]
                columns = names.get(name.removesuffix("_mask"), [])
                header += [f"{name}{s}.{c}" for s in steps for c in columns] if array.ndim > 1 else [name]
        yield (b"" if number else texts.csv_line(header)) + texts.lines(texts.joined(cells, ","))


def _arrow(opened: OpenedDataset, parts: Iterator[Arrays]) -> Iterator[bytes]:
    ids, sink, writer = strings(opened.manifest.ids), io.BytesIO(), None
    for block in parts:
        columns = {name: to_arrow(array) for name, array in block.items()}
        columns |= {"id": ids.take(columns["series"])} if "series" in block else {}
        batch = pa.record_batch(list(columns.values()), names=list(columns))
        writer = writer or pa.ipc.new_stream(sink, batch.schema)
        writer.write_batch(batch)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()


_WRITERS = {"jsonl": _jsonl, "csv": _csv, "arrow": _arrow}
