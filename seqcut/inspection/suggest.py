"""The ``split`` command to try on a file. Each candidate is run as far as a dry run goes before it is offered."""

import itertools
import os
import posixpath
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from seqcut.engine import passes
from seqcut.ingest.guess import spacing
from seqcut.make.pipeline import fit_and_transform
from seqcut.make.split import default_out
from seqcut.make.view.view import cut
from seqcut.messages import notices
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import counted
from seqcut.options.inherit import as_words
from seqcut.options.resolve import resolve
from seqcut.options.split import Options
from seqcut.options.values import normalise
from seqcut.table.rows import distances
from seqcut.table.table import Table
from seqcut.time.step import DAY, Step, days

Given = dict[str, Any]
Tidy = Callable[[Options], Table]
_ANY_TABLE = {"mode": "rows", "steps": 1, "predict": 0, "split": "1", "scaler": "none", "missing": "keep"}


class Tradeoff(NamedTuple):
    """Options that lose or invent data, and so are left to the user."""

    options: Given
    rows: int  # that they affect
    effect: str  # a sentence with a {} for those rows

    @property
    def cost(self) -> str:
        """The effect, with the number of rows."""
        return self.effect.format(counted(self.rows, "row"))

    def to_json(self, needed: bool) -> dict[str, Any]:
        """Return the choice as the report lists it."""
        return {"flags": shlex.join(as_words(self.options)), "rows": self.rows, "effect": self.cost, "needed": needed}


class Suggestion(NamedTuple):
    """The options to try, none of which loses or invents a reading, and the choices that do."""

    options: Given
    needed: list[Tradeoff]  # If there are any, the options run only with one of them.
    optional: list[Tradeoff]

    @property
    def runnable(self) -> Given:
        """The options, or if they give no window, ones that show any table."""
        if self.needed:
            return self.options | _ANY_TABLE
        return self.options


def window_options(cleaned: Table, given: Given, tidy: Tidy, of_reading: list[Tradeoff]) -> Suggestion:
    """Return ``given`` with the longest windows, up to a season, that bring no warning, or else with any that work.

    ``of_reading`` are the choices that came up while the table was read.
    """
    working = None
    for candidate in _candidates(cleaned, given):
        try:
            with notices.captured() as said:
                resolved = resolve(normalise(candidate))[0]
                cut(*fit_and_transform(cleaned, resolved.for_table()), resolved)
        except SeqcutError:
            continue
        if all(remark.label != "warning" for remark in said):
            working = working if working and "split" in candidate else candidate
            break
        working = working or candidate
    if working:
        return Suggestion(working, [], of_reading + _choices(cleaned, working, tidy))
    return _with_a_needed_choice(cleaned, given, tidy, of_reading)


def _runs(options: Given, tidy: Tidy) -> bool:
    """Return whether ``split`` would succeed with these options."""
    with notices.captured(), suppress(SeqcutError):
        resolved = resolve(normalise(options))[0]
        cut(*fit_and_transform(tidy(resolved), resolved.for_table()), resolved)
        return True
    return False


def left_to_the_user(found: Suggestion, taken: Tradeoff, tidy: Tidy) -> Suggestion:
    """Return a suggestion without the options of a choice that was ``taken`` in order to find it."""
    options = {name: value for name, value in found.options.items() if name not in taken.options}
    if not found.needed:
        return Suggestion(options, [taken], found.optional)

    def made_enough(choice: Tradeoff) -> Tradeoff:
        if _runs(options | choice.options, tidy):
            return choice
        return Tradeoff(taken.options | choice.options, choice.rows, f"{taken.cost}, and {choice.effect}")

    return Suggestion(options, list(map(made_enough, found.needed)), [])


def _with_a_needed_choice(cleaned: Table, given: Given, tidy: Tidy, of_reading: list[Tradeoff]) -> Suggestion:
    """Return the longest windows that some choice makes possible, and only the choices that do."""
    candidates = list(_candidates(cleaned, given))
    as_rows = Tradeoff({"mode": "rows", "steps": 1, "predict": 0}, len(cleaned.rows), "ignores the order of {}")
    choices = of_reading + _choices(cleaned, candidates[0], tidy)
    for options in candidates:
        if helpful := [choice for choice in choices if _runs(options | choice.options, tidy)]:
            return Suggestion(options, [*helpful, as_rows], [])
    return Suggestion(candidates[0], [as_rows], [])


def _candidates(cleaned: Table, given: Given) -> Iterator[Given]:
    step, labelled = cleaned.axis.step, bool(cleaned.roles.labels)
    longest = step.season if 1 < step.season <= 96 else 24
    sizes = [longest >> halved for halved in range(longest.bit_length() - 1)]
    # With --missing keep a missing cell stays NaN, so it invents nothing.
    cells: list[Given] = [{}, {"missing": "keep"}] if cleaned.missing and "zero_fill" not in given else [{}]
    borders: list[Given] = [{}, {"split_by": "each"}] if len(cleaned.series) > 1 else [{}]
    for cell, steps, border in itertools.product(cells, sizes, borders):
        yield given | {"steps": steps, "predict": 0 if labelled else steps} | cell | border
    if cleaned.gaps.count:  # Breaking at gaps loses windows, but no reading.
        cells += [{"gaps": "break"} | cell for cell in cells if "gaps" not in given]
    for cell, steps in itertools.product(cells, sizes):
        yield given | {"steps": steps, "split": "1"} | cell


def _choices(cleaned: Table, chosen: Given, tidy: Tidy) -> list[Tradeoff]:
    """Return what would give more windows than the ``chosen`` options, at a price."""
    choices, table, step = [], cleaned.rows, cleaned.axis.step
    if cleaned.gaps.count and "zero_fill" not in chosen:
        # A holiday is no missing reading, and a label cannot be filled.
        if step.unit != "business" and not cleaned.roles.labels:
            with notices.captured(), suppress(SeqcutError):
                if inserted := tidy(resolve(normalise(chosen | {"gaps": "fill"}))[0]).counts["inserted_rows"]:
                    choices.append(Tradeoff({"gaps": "fill"}, inserted, "invents {} in the shorter gaps"))
        absent = passes.total(
            lambda block: int(np.maximum(distances(table, step, block) // step.size - 1, 0).sum()),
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
    return shlex.join(words + as_words(options))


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


def of_values(cleaned: Table, given: Given) -> Given:
    """Return a grid for stamps that keep to none, and the columns to leave out for holding nothing."""
    more: Given = {}
    if cleaned.gaps.scatter:
        more |= {"snap": True}
    elif not cleaned.axis.regular and cleaned.gaps.off_grid:
        step = spacing.made_round(spacing.typical(cleaned.rows)[0], cleaned.axis.clock.kind == "counter")
        more |= {"resample": str(step).replace(",", ""), "freq": None}
    elif "freq" not in given and "resample" not in given and _has_stray_weekends(cleaned):
        more |= {"freq": "B"}
    features = cleaned.roles.features
    empty = [name for name in features if cleaned.missing.get(name) == len(cleaned.rows)]
    useless = [name for name in empty if name not in given.get("target", ())]
    if useless and len(useless) < len(features) and "features" not in given:
        more |= {"exclude": (*given.get("exclude", ()), *useless)}
    return more


def _has_stray_weekends(cleaned: Table) -> bool:
    """Return whether daily rows keep to business days, but for a few."""
    weekend = ~np.is_busday(days(cleaned.rows.wall(slice(0, _EXAMINED_ROWS))))
    return cleaned.axis.step == Step("wall", DAY) and cleaned.gaps.count > 2 and 0 < weekend.mean() < 0.08
