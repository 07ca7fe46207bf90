"""``verify``: checking that every file is as it was written, and that every window is the right one."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from seqcut.arrays import blocks, spans
from seqcut.engine import threads
from seqcut.files.folder import Folder
from seqcut.files.hashes import hash_of
from seqcut.files.names import NAME
from seqcut.inspection import proofs
from seqcut.load.exported import OpenedRecipe, names_a_file
from seqcut.load.opened import OpenedDataset
from seqcut.load.table import FlatTable, shard_windows
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.locations import parent_and_name
from seqcut.messages.notices import notice, progress
from seqcut.store import manifest_file, recipe_file, shards
from seqcut.store.files import DAMAGE_HINT, check_size, damaged, load_file
from seqcut.store.manifest import Entry, Spec
from seqcut.windows.gather import Cutter
from seqcut.windows.plan import batch_count
from seqcut.windows.samples import member_count

_COMPARED_WINDOWS = 1 << 16


@dataclass
class Verdict:
    """How much was checked, and what is wrong."""

    files: int = 0
    bytes: int = 0
    recut_windows: int = 0
    problems: list[dict[str, str]] = field(default_factory=list)
    hint: str = ""

    @property
    def paths(self) -> set[str]:
        """The files that have a problem."""
        return {problem["path"] for problem in self.problems}

    def add(self, path: str, problem: str | None) -> None:
        """Record a problem with the file ``path``, unless ``problem`` is None or is already recorded."""
        if problem and all(problem != other["message"] for other in self.problems):
            self.problems.append({"path": path, "message": problem})
            self.hint = DAMAGE_HINT

    def to_json(self) -> dict[str, Any]:
        """Return what ``verify --json`` prints."""
        return {"ok": not self.problems} | asdict(self)


def verify_at(location: str, deep: bool) -> Verdict:
    """Check the dataset in a folder, or replay the probe of an exported recipe."""
    if not names_a_file(location):
        return verify(Folder.at(location), deep)
    parent, name = parent_and_name(location)
    if name == NAME:
        return verify(Folder.at(parent or "."), deep)
    from seqcut.make import probe

    try:
        opened = OpenedRecipe(location)
        problem = _problem_from(probe.check, opened)
    except SeqcutError as error:
        return Verdict(problems=[{"path": name, "message": error.message}], hint=error.hint)
    folder, name = recipe_file.folder_and_name(location)
    verdict = Verdict(files=1, bytes=folder.size(name) or 0)
    verdict.add(name, problem)
    if problem:
        verdict.hint = "install the versions of seqcut and its dependencies that the training machine has"
    else:
        verdict.hint = ""
    return verdict


def verify(folder: Folder, deep: bool) -> Verdict:
    """Check every file against the manifest and, if ``deep``, every window against the rows."""
    try:
        manifest = manifest_file.read(folder)
    except SeqcutError as error:
        return Verdict(problems=[{"path": NAME, "message": error.message}], hint=error.hint)
    opened, verdict = OpenedDataset(folder, manifest), Verdict()
    _check_files(opened, deep, verdict)
    can_plan = opened.has_rows and not any(path.startswith("rows/") for path in verdict.paths)
    verdict.add(NAME, _problem_from(_check_counts, opened, can_plan))
    if deep and can_plan and NAME not in verdict.paths:
        _check_deeply(opened, verdict)
    if manifest.edited:
        verdict.add(NAME, f"{folder.shown(NAME)} was changed after it was written: its checksum is wrong")
    return verdict


def _check_files(opened: OpenedDataset, deep: bool, verdict: Verdict) -> None:
    """Check each file that the manifest lists, and record the problems and the totals in ``verdict``."""
    entries = opened.manifest.entries()
    if not opened.has_rows and opened.manifest.options.shards and not deep:
        notice("rows/ was left behind, so only the written epochs can be loaded")
        entries = [entry for entry in entries if not entry.path.startswith("rows/")]
    total = sum(entry.bytes for entry in entries)
    with threads.threads(None) as executor:
        problems = executor.map(partial(_problem_from, _check_file, opened), entries)
        for entry, problem in zip(entries, problems, strict=True):
            verdict.add(entry.path, problem)
            verdict.files += 1
            verdict.bytes += entry.bytes
            progress("hashing", verdict.bytes, total)


def _check_deeply(opened: OpenedDataset, verdict: Verdict) -> None:
    """Check the arrays that windows are planned from. If those are sound, cut every window again and compare."""
    problems = {path: _problem_from(check, opened) for path, check in proofs.CHECKS_BY_FILE.items()}
    for path, problem in problems.items():
        verdict.add(path, problem)
    if any(problems.values()):
        return
    for path, problem in _check_windows(opened, verdict.paths, verdict):
        verdict.add(path, problem)


def _problem_from(check: Callable[..., None], opened: OpenedDataset, *arguments: object) -> str | None:
    """Call ``check(opened, *arguments)``, and return a message if the check fails, or None if it passes."""
    try:
        check(opened, *arguments)
    except SeqcutError as error:
        return error.message
    except (ValueError, IndexError, KeyError, ZeroDivisionError) as error:
        # Options that were edited may ask for windows that the rows cannot give.
        return f"{opened.folder.shown(NAME)} does not describe these files: {error}"
    return None


def _check_file(opened: OpenedDataset, entry: Entry) -> None:
    """Check a file's size and checksum. For a shard, also check the types, shapes and lengths of its arrays."""
    folder, path = opened.folder, entry.path
    with refusing_os_errors(f"read {folder.shown(path)}", DAMAGE_HINT):
        check_size(folder, entry)
        with folder.reading(path) as file:
            if hash_of(file, entry.hash_name)[1] != entry.digest:
                raise damaged(folder, path, "is damaged: its checksum is not the manifest's")
    if not entry.windows:
        return
    arrays = shards.read(folder, entry, opened.manifest.options, opened.design.arrays, check=False)
    specs = {name: Spec(array.dtype.name, list(array.shape[1:])) for name, array in arrays.items()}
    if specs != opened.manifest.arrays:
        raise damaged(folder, path, f"holds other arrays than {NAME} lists: {specs}")
    members = member_count(arrays)
    for name, array in arrays.items():
        expected = entry.windows if opened.design.arrays[name].per_sample else members
        if len(array) != expected:
            raise damaged(folder, path, f"holds {len(array):,} items of {name}, for {entry.windows:,} windows")


def _check_counts(opened: OpenedDataset, can_plan: bool) -> None:
    """Check the manifest's counts for each epoch against the shards and, if ``can_plan``, against a new plan."""
    design = opened.design
    for split, number, epoch in opened.manifest.epochs():
        if opened.manifest.options.has_window_shards:
            expected = [("windows", sum(shard.windows for shard in epoch.shards))]
        else:
            expected = []
        if can_plan:
            plan = opened.planner("verify").plan(split, number)
            expected += [(key, getattr(plan, key)) for key in ("offset", "windows", "dropped")]
        for key, value in [*expected, ("batches", batch_count(epoch.windows, design.batch_size))]:
            if getattr(epoch, key) != value:
                how = f"gives {key} {getattr(epoch, key):,} for epoch {number} of {split}, and the files give {value:,}"
                raise damaged(opened.folder, NAME, how)


def _check_windows(opened: OpenedDataset, broken: set[str], verdict: Verdict) -> Iterator[tuple[str, str | None]]:
    """Cut every window again, and yield a path with its problem, or with None, for each check.

    The files in ``broken`` already have a problem, and are skipped. ``verdict`` counts the compared windows.
    """
    extents = proofs.SplitExtents(opened)
    total = sum(epoch.windows for _, _, epoch in opened.manifest.epochs())
    for split, number, epoch in opened.manifest.epochs():
        cutter = opened.cutter(split, number, "--deep")
        first = 0
        for part in spans(cutter.windows, _COMPARED_WINDOWS):
            extents.add(split, cutter, part)
            yield NAME, _problem_from(proofs.check_no_future_values, opened, cutter, part)
        for entry in epoch.shards:
            if entry.path not in broken:
                yield entry.path, _problem_from(_compare_shard, opened, cutter, first, entry)
                verdict.recut_windows += entry.windows
                progress("recutting", verdict.recut_windows, total)
            first += entry.windows
    if opened.manifest.options.shards and opened.manifest.options.format == "table":
        for split in opened.manifest.splits:
            yield split, _problem_from(_compare_tables, opened, split, broken)
    if overlap := extents.overlap():
        yield NAME, f"{opened.folder.shown(NAME)}: {overlap}"


def _compare_shard(opened: OpenedDataset, cutter: Cutter, first: int, entry: Entry) -> None:
    """Check that a shard holds, byte for byte, the cutter's windows from the position ``first`` on."""
    stored = shards.read(opened.folder, entry, opened.manifest.options, opened.design.arrays, check=False)
    for name, recut in cutter.pick(first, first + entry.windows).items():
        for part in blocks(len(recut), stored[name][:1].size):
            if len(recut) != len(stored[name]) or recut[part].tobytes() != stored[name][part].tobytes():
                raise damaged(opened.folder, entry.path, f"holds a window whose {name} is not what the rows give")


def _compare_tables(opened: OpenedDataset, split: str, broken: set[str]) -> None:
    """Check that each Parquet file of a split holds the rows that its windows give. Skip the ``broken`` files."""
    from seqcut.store import parquet

    planner = opened.planner("--deep")
    facts = opened.manifest.facts
    table = FlatTable(opened.rows("--deep"), planner, facts, split)
    entries = [entry for entry in opened.manifest.files if entry.path.startswith(f"{split}/")]
    for entry, windows in zip(
        entries, shard_windows(planner, facts, split, opened.manifest.options.shard_size), strict=True
    ):
        if entry.path not in broken:
            stored = parquet.read_frame(load_file(opened.folder, entry, check=False))
            # The checksum guards the names, which earlier releases did not make safe for trees.
            expected = table.frame(windows).set_axis(stored.columns, axis=1)
            if not stored.astype(object).equals(expected.astype(object)):
                raise damaged(opened.folder, entry.path, "holds other rows than the windows give")
