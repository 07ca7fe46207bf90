"""Suggesting a ``split`` command for a file. A candidate is tested with a dry run before it is suggested."""

import itertools
import os
import posixpath
import shlex
from collections.abc import Callable, Iterator, Mapping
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

Given = dict[str, Any]
TableReader = Callable[[Options], Table]
# Options with which any table gives windows.
_ANY_TABLE = {"mode": "rows", "steps": 1, "predict": 0, "split": "1", "scaler": "none", "missing": "keep"}


class Tradeoff(NamedTuple):
    """Options that lose or invent data, and so are left to the user."""

    options: Given
    rows: int  # how many rows the options affect
    effect: str  # a phrase in which {} stands for that number of rows

    @property
    def cost(self) -> str:
        """The effect, with the number of rows filled in."""
        return self.effect.format(counted(self.rows, "row"))

    def to_json(self, needed: bool) -> dict[str, Any]:
        """Return the choice as the report lists it."""
        return {"flags": shlex.join(as_words(self.options)), "rows": self.rows, "effect": self.cost, "needed": needed}


class Suggestion(NamedTuple):
    """The options to suggest, which neither lose nor invent readings, and the further choices that would."""

    options: Given
    needed: list[Tradeoff]  # If this is not empty, the options succeed only together with one of these choices.
    optional: list[Tradeoff]

    @property
    def runnable(self) -> Given:
        """The suggested options. If they need a choice, options that work for any table are added instead."""
        if self.needed:
            return self.options | _ANY_TABLE
        return self.options


def window_options(
    cleaned: Table, given: Given, read_table: TableReader, reading_choices: list[Tradeoff]
) -> Suggestion:
    """Suggest ``given`` plus the longest windows, up to a season, that cause no warning, or else any that work.

    ``read_table`` reads the inputs again under other options. ``reading_choices`` are the choices that came up while
    ``cleaned`` was read.
    """
    working = None
    for candidate in _candidates(cleaned, given):
        try:
            with notices.captured() as remarks:
                resolved = resolve(normalise(candidate))[0]
                cut(*fit_and_transform(cleaned, resolved.for_table()), resolved)
        except SeqcutError:
            continue
        if all(remark.label != "warning" for remark in remarks):
            # A candidate that warns is better than one that avoids the warning by giving up val and test.
            if not working or "split" not in candidate:
                working = candidate
            break
        working = working or candidate
    if working:
        return Suggestion(working, [], reading_choices + _lossy_choices(cleaned, working, read_table))
    return _with_a_needed_choice(cleaned, given, read_table, reading_choices)


def _succeeds(options: Given, read_table: TableReader) -> bool:
    """Return whether ``split`` would succeed with these options."""
    with notices.captured(), suppress(SeqcutError):
        resolved = resolve(normalise(options))[0]
        cut(*fit_and_transform(read_table(resolved), resolved.for_table()), resolved)
        return True
    return False


def as_needed_choice(suggestion: Suggestion, taken: Tradeoff, read_table: TableReader) -> Suggestion:
    """Return the suggestion with the options of ``taken`` removed, and offered as a needed choice instead.

    ``taken`` is a lossy choice that had to be made in order to read the table at all.
    """
    options = {name: value for name, value in suggestion.options.items() if name not in taken.options}
    if not suggestion.needed:
        return Suggestion(options, [taken], suggestion.optional)

    def completed(choice: Tradeoff) -> Tradeoff:
        """Return ``choice``, combined with ``taken`` if it does not succeed alone."""
        if _succeeds(options | choice.options, read_table):
            return choice
        return Tradeoff(taken.options | choice.options, choice.rows, f"{taken.cost}, and {choice.effect}")

    return Suggestion(options, list(map(completed, suggestion.needed)), [])


def with_undecided_sentinels(suggestion: Suggestion, sentinels: Mapping[str, int]) -> Suggestion:
    """Return the suggestion without the ``--na`` of these values, since only the user knows whether they are readings.

    ``sentinels`` has the number of cells of each value. Both answers become part of the needed choices.
    """
    markers = tuple(text for text in suggestion.options["na"] if text not in sentinels)
    options = {name: value for name, value in suggestion.options.items() if name != "na"}
    if markers:
        options["na"] = markers
    cells = sum(sentinels.values())
    answers = (
        Tradeoff({"na": tuple(sentinels)}, cells, "blanks a likely sentinel in {}"),
        Tradeoff(
            {"not_na": tuple(text.rpartition("=")[2] for text in sentinels)}, cells, "takes it for a reading in {}"
        ),
    )
    needed = [
        Tradeoff(answer.options | choice.options, choice.rows, f"{answer.cost}, and {choice.effect}")
        for answer in answers
        for choice in suggestion.needed
    ]
    return Suggestion(options, needed or list(answers), suggestion.optional)


def _with_a_needed_choice(
    cleaned: Table, given: Given, read_table: TableReader, reading_choices: list[Tradeoff]
) -> Suggestion:
    """Suggest the longest windows that some lossy choice makes possible, with only the choices that do so."""
    candidates = list(_candidates(cleaned, given))
    as_rows = Tradeoff({"mode": "rows", "steps": 1, "predict": 0}, len(cleaned.rows), "ignores the order of {}")
    choices = reading_choices + _lossy_choices(cleaned, candidates[0], read_table)
    for options in candidates:
        if helpful := [choice for choice in choices if _succeeds(options | choice.options, read_table)]:
            return Suggestion(options, [*helpful, as_rows], [])
    return Suggestion(candidates[0], [as_rows], [])


def _candidates(cleaned: Table, given: Given) -> Iterator[Given]:
    """Yield the options to try, the most desirable first. The last ones put all rows in the training split."""
    season = cleaned.axis.step.season
    longest = season if 1 < season <= 96 else 24
    sizes = [longest >> halvings for halvings in range(longest.bit_length() - 1)]
    policies: list[Given] = [{}]
    if cleaned.missing and "zero_fill" not in given:
        # With --missing keep a missing cell stays NaN, so nothing is invented.
        policies.append({"missing": "keep"})
    borders: list[Given] = [{}]
    if len(cleaned.series) > 1:
        borders.append({"split_by": "each"})
    for policy, steps, border in itertools.product(policies, sizes, borders):
        predict = 0 if cleaned.roles.labels else steps
        yield given | {"steps": steps, "predict": predict} | policy | border
    if cleaned.gaps.count and "gaps" not in given:
        # Breaking at gaps loses windows, but no reading.
        policies += [{"gaps": "break"} | policy for policy in policies]
    for policy, steps in itertools.product(policies, sizes):
        yield given | {"steps": steps, "split": "1"} | policy


def _lossy_choices(cleaned: Table, chosen: Given, read_table: TableReader) -> list[Tradeoff]:
    """Return the choices that would give more windows than the ``chosen`` options, by inventing or hiding data."""
    choices = []
    table, step = cleaned.rows, cleaned.axis.step
    if cleaned.gaps.count and "zero_fill" not in chosen:
        # A closed day is no missing reading, and a label cannot be filled.
        if step.unit != "business" and not cleaned.roles.labels:
            with notices.captured(), suppress(SeqcutError):
                filled = read_table(resolve(normalise(chosen | {"gaps": "fill"}))[0])
                if inserted := filled.counts["inserted_rows"]:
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
    """Return the ``seqcut split`` command line for these options, with an output folder that does not exist yet."""
    out = default_out(inputs)
    stem = out.removesuffix(".seqcut") or "data"
    names = (f"{stem}.seqcut" if number == 1 else f"{stem}-{number}.seqcut" for number in itertools.count(1))
    free = next(name for name in names if not os.path.exists(name))
    # A path that begins with a dash would be taken for a flag.
    paths = [f"./{name}" if name.startswith("-") and name != "-" else name for name in inputs]
    words = ["seqcut", "split", *paths]
    if free != out:
        words += [f"--out={free}"] if free.startswith("-") else ["--out", free]
    return shlex.join(words + as_words(options))


def series_from_paths(paths: list[str], given: Given) -> Given:
    """Return the options that make a series of each file, named by the parts of its path that differ."""
    if "from_path" in given or not all(paths):
        return {}
    files = [PurePosixPath(path) for path in paths]
    common = len(PurePosixPath(posixpath.commonpath([file.parent for file in files])).parts)
    depths = [len(file.parts) - common for file in files]
    names = [*(f"folder{n or ''}" for n in reversed(range(min(depths) - 1))), "file"]
    endings = {"".join(file.suffixes[-1:]) for file in files}
    pattern = "/".join(f"{{{name}}}" for name in names)
    if len(endings) == 1:
        pattern += endings.pop()
    return {"from_path": pattern, "id": (*names, *given.get("id", ()))}


def extra_reading_options(cleaned: Table, given: Given) -> Given:
    """Return options that put irregular timestamps on a grid, and that exclude features without any value."""
    extra: Given = {}
    if cleaned.gaps.scatter:
        extra |= {"snap": True}
    elif not cleaned.axis.regular and cleaned.gaps.off_grid:
        step = spacing.round_step(spacing.typical(cleaned.rows)[0], cleaned.axis.clock.kind == "counter")
        extra |= {"resample": str(step).replace(",", ""), "freq": None}
    features = cleaned.roles.features
    empty = [name for name in features if cleaned.missing.get(name) == len(cleaned.rows)]
    useless = [name for name in empty if name not in given.get("target", ())]
    if useless and len(useless) < len(features) and "features" not in given:
        extra |= {"exclude": (*given.get("exclude", ()), *useless)}
    return extra
