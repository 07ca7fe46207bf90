"""The ``split`` command to try on a file. Each candidate is run as far as a dry run goes before it is offered."""

import itertools
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from seqcut.core import report
from seqcut.core.errors import SeqcutError
from seqcut.core.options import FLAGS, Options
from seqcut.core.resolve import resolve
from seqcut.core.values import normalise
from seqcut.core.wording import counted, spelled
from seqcut.cut.view import cut
from seqcut.jobs.make.split import default_out
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.pipeline import fit_and_transform
from seqcut.prepare.table import passes, spacing

Given = dict[str, Any]
_ANY_TABLE = {"mode": "rows", "steps": 1, "predict": 0, "split": "1", "scaler": "none", "missing": "keep"}


class Tradeoff(NamedTuple):
    """Options that lose or invent data, and so are left to the user."""

    options: Given
    rows: int  # that they affect
    effect: str  # a sentence with a {} for those rows

    def to_json(self) -> dict[str, Any]:
        """Return the choice as the report lists it."""
        effect = self.effect.format(counted(self.rows, "row"))
        return {"flags": shlex.join(_words(self.options)), "rows": self.rows, "effect": effect}


class Suggestion(NamedTuple):
    """The options to try, none of which loses or invents a reading, and the choices that do."""

    options: Given
    runs: bool  # without one of the choices
    choices: list[Tradeoff]

    @property
    def runnable(self) -> Given:
        """The options, or if they give no window, ones that show any table."""
        if self.runs:
            return self.options
        return self.options | _ANY_TABLE


def window_options(cleaned: CleanTable, given: Given, tidy: Callable[[Options], CleanTable]) -> Suggestion:
    """Return ``given`` with the longest windows, up to a season, that bring no warning, or else with any that work."""
    working = None
    for candidate in _candidates(cleaned, given):
        try:
            with report.captured() as said:
                resolved = resolve(normalise(candidate))[0]
                cut(*fit_and_transform(cleaned, resolved.for_table()), resolved)
        except SeqcutError:
            continue
        if all(remark.label != "warning" for remark in said):
            working = working if working and "split" in candidate else candidate
            break
        working = working or candidate
    if working:
        return Suggestion(working, True, _choices(cleaned, working, tidy))
    return _with_a_needed_choice(cleaned, given, tidy)


def _with_a_needed_choice(cleaned: CleanTable, given: Given, tidy: Callable[[Options], CleanTable]) -> Suggestion:
    """Return the longest windows that some choice makes possible, and only the choices that do."""

    def runs(options: Given) -> bool:
        with report.captured(), suppress(SeqcutError):
            resolved = resolve(normalise(options))[0]
            cut(*fit_and_transform(tidy(resolved), resolved.for_table()), resolved)
            return True
        return False

    candidates = list(_candidates(cleaned, given))
    as_rows = Tradeoff({"mode": "rows", "steps": 1, "predict": 0}, len(cleaned.table), "ignores the order of {}")
    choices = _choices(cleaned, candidates[0], tidy)
    for options in candidates:
        if helpful := [choice for choice in choices if runs(options | choice.options)]:
            return Suggestion(options, False, [*helpful, as_rows])
    return Suggestion(candidates[0], False, [as_rows])


def _candidates(cleaned: CleanTable, given: Given) -> Iterator[Given]:
    step, labelled = cleaned.axis.step, bool(cleaned.info.roles.labels)
    longest = step.season if 1 < step.season <= 96 else 24
    sizes = [longest >> halved for halved in range(longest.bit_length() - 1)]
    # With --missing keep a missing cell stays NaN, so it invents nothing.
    cells: list[Given] = [{}, {"missing": "keep"}] if cleaned.missing and "zero_fill" not in given else [{}]
    borders: list[Given] = [{}, {"split_by": "each"}] if len(cleaned.info.series) > 1 else [{}]
    for cell, steps, border in itertools.product(cells, sizes, borders):
        yield given | {"steps": steps, "predict": 0 if labelled else steps} | cell | border
    if cleaned.gaps.count:  # Breaking at gaps loses windows, but no reading.
        cells += [{"gaps": "break"} | cell for cell in cells if "gaps" not in given]
    for cell, steps in itertools.product(cells, sizes):
        yield given | {"steps": steps, "split": "1"} | cell


def _choices(cleaned: CleanTable, chosen: Given, tidy: Callable[[Options], CleanTable]) -> list[Tradeoff]:
    """Return what would give more windows than the ``chosen`` options, at a price."""
    choices, table, step = [], cleaned.table, cleaned.axis.step
    if cleaned.gaps.count and "zero_fill" not in chosen:
        # A holiday is no missing reading, and a label cannot be filled.
        if step.unit != "business" and not cleaned.info.roles.labels:
            with report.captured(), suppress(SeqcutError):
                if inserted := tidy(resolve(normalise(chosen | {"gaps": "fill"}))[0]).counts["inserted_rows"]:
                    choices.append(Tradeoff({"gaps": "fill"}, inserted, "invents {} in the shorter gaps"))
        absent = passes.total(
            lambda block: int(np.maximum(spacing.distances(table, step, block) // step.size - 1, 0).sum()),
            table.narrow_blocks(),
        )
        effect = f"lets windows cross {counted(cleaned.gaps.count, 'gap')}, and hides {{}} that they lack"
        choices.append(Tradeoff({"gaps": "ignore"}, absent, effect))
    if cleaned.missing:
        rows = passes.count(lambda block: table.absent(block).sum(axis=1), table.blocks())
        choices.append(Tradeoff({"missing": "ffill"}, rows, "invents cells in up to {}"))
    return choices


def command(inputs: list[str], options: Given) -> str:
    """The line to type. It writes to a folder that does not exist yet."""
    out = default_out(inputs)
    stem = out.removesuffix(".seqcut") or "data"
    names = (f"{stem}.seqcut" if number == 1 else f"{stem}-{number}.seqcut" for number in itertools.count(1))
    free = next(name for name in names if not os.path.exists(name))
    words = ["seqcut", "split", *(f"./{name}" if name.startswith("-") and name != "-" else name for name in inputs)]
    if free != out:
        words += [f"--out={free}"] if free.startswith("-") else ["--out", free]
    return shlex.join(words + _words(options))


def _words(options: Given) -> list[str]:
    words = []
    for option, value in options.items():
        flag = FLAGS[option]
        if flag.kind == "bool":
            words += [spelled(option if value else flag.opposite)]
        elif flag.kind == "texts":
            words += [f"{spelled(option)}={item}" for item in value]
        else:
            words += [spelled(option), ",".join(value) if flag.kind == "columns" else str(value)]
    return words
