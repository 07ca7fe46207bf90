"""The ``split`` command to try on a file. Each candidate is run as far as a dry run goes before it is offered."""

import itertools
import os
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from seqcut.core import report
from seqcut.core.errors import SeqcutError
from seqcut.core.options import FLAGS, Options
from seqcut.core.resolve import resolve
from seqcut.core.values import normalise
from seqcut.core.wording import spelled
from seqcut.cut.view import cut
from seqcut.jobs.make.split import default_out
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.pipeline import fit_and_transform

Given = dict[str, Any]


def window_options(cleaned: CleanTable, given: Given, tidy: Callable[[Options], CleanTable]) -> Given:
    """``given`` and the longest windows, up to a season, that cost no warning; failing that, any that work."""
    tidied, working = {False: cleaned}, None
    for candidate in _candidates(cleaned, given):
        try:
            with report.captured() as said:
                options = resolve(normalise(candidate))[0]
                # Only filling or ignoring gaps changes the rows, and the longest hole that is filled follows --steps.
                key: Any = (
                    options.gaps != "break"
                    and not options.zero_fill
                    and (options.gaps, options.gaps == "fill" and options.max_fill)
                )
                tidied[key] = tidied.get(key) or tidy(options)
                said.clear()
                cut(*fit_and_transform(tidied[key], options.for_table()), options)
        except SeqcutError:
            continue
        if all(remark.label != "warning" for remark in said):
            return working if working and "split" in candidate else candidate
        working = working or candidate
    return working or given | {"mode": "rows", "split": "1", "scaler": "none", "missing": "keep"}


def _candidates(cleaned: CleanTable, given: Given) -> Iterator[Given]:
    step, labelled = cleaned.axis.step, bool(cleaned.info.roles.labels)
    longest = step.season if 1 < step.season <= 96 else 24
    sizes = [longest >> halved for halved in range(longest.bit_length() - 1)]
    cells: list[Given] = [{}, {"missing": "ffill"}, {"missing": "keep"}] if cleaned.missing else [{}]
    gaps: list[Given] = [{}]
    if cleaned.gaps.count and "zero_fill" not in given:
        # A holiday is no missing reading, and a label cannot be filled.
        gaps += [{"gaps": "ignore"}] if step.unit == "business" or labelled else [{"gaps": "fill"}, {"gaps": "ignore"}]
    borders: list[Given] = [{}, {"split_by": "each"}] if len(cleaned.info.series) > 1 else [{}]
    for steps, gap, cell, border in itertools.product(sizes, gaps, cells, borders):
        yield given | {"steps": steps, "predict": 0 if labelled else steps, "jitter": True} | gap | cell | border
    for steps, gap, cell in itertools.product(sizes, gaps, cells):
        yield given | {"steps": steps, "split": "1"} | gap | cell


def command(inputs: list[str], options: Given) -> str:
    """The line to type. It writes to a folder that does not exist yet."""
    out = default_out(inputs)
    stem = out.removesuffix(".seqcut") or "data"
    names = (f"{stem}.seqcut" if number == 1 else f"{stem}-{number}.seqcut" for number in itertools.count(1))
    free = next(name for name in names if not os.path.exists(name))
    words = ["seqcut", "split", *(f"./{name}" if name.startswith("-") and name != "-" else name for name in inputs)]
    if free != out:
        words += [f"--out={free}"] if free.startswith("-") else ["--out", free]
    for option, value in options.items():
        flag = FLAGS[option]
        if flag.kind == "bool":
            words += [spelled(option if value else flag.opposite)]
        elif flag.kind == "texts":
            words += [f"{spelled(option)}={item}" for item in value]
        else:
            words += [spelled(option), ",".join(value) if flag.kind == "columns" else str(value)]
    return shlex.join(words)
