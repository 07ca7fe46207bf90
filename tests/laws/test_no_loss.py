"""No loss: without --force, no command replaces a file unless seqcut wrote it, as the same kind, for the same dataset.

With --force, a command may replace the one file or the one dataset that it is aimed at, but no part of a dataset.
"""

import os
import random
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

from tests.laws.cases import cases
from tests.laws.commands import COMMANDS, as_flags, parameters, run
from tests.laws.harness import Refused, law, may_be_refused
from tests.laws.tables import SEEDS

# Every other option that names a path is written to.
ONLY_READ = ("label_file", "join", "like", "config", "bands", "actuals")
NOTES = "notes.txt"


class Writer(NamedTuple):
    """One way to make a command write."""

    command: str
    flag: str
    arguments: tuple[str, ...]  # as the help calls them
    suffix: str  # of the file that it writes, or empty for a folder
    folds: bool = False

    @property
    def draws(self):
        return self.suffix in (".png", ".html")


def declared_writers():
    """Yield a writer for each option of any command that names a path, unless it is known to be only read."""
    for command in COMMANDS:
        options = parameters(command, "option")
        arguments = [each.metavar for each in parameters(command, "argument") if each.required]
        for option in options:
            if not re.match("FILE|DIR|PATH|URL", option.metavar or "") or option.name in ONLY_READ:
                continue
            suffix = "" if option.metavar == "DIR" else re.search(r"\.[a-z]+", option.metavar)[0]
            for first in arguments[0].split("|"):
                writer = Writer(command, option.opts[0], (first, *arguments[1:]), suffix)
                yield writer
                if any(each.name == "folds" for each in options):
                    yield writer._replace(folds=True)


WRITERS = list(declared_writers())


class Job:
    """A table in a file, and the dataset that is cut from it."""

    def __init__(self, case, name):
        self.case, self.name, self.table = case, name, case.write(f"{name}.csv")

    @cached_property
    def dataset(self):
        with may_be_refused():
            self.case.split(self.table, out=f"{self.name}.seqcut")
        return f"{self.name}.seqcut"

    def write(self, writer, target, *more):
        """Aim a writer at a path. It gets those of the case's options that it needs."""
        options = self.case.options
        reading = {name: options[name] for name in ("id", "time", "join", "as_of", "resample") if name in options}
        needed = {
            "split": options | {"jobs": 1},
            "inspect": reading if writer.arguments == ("INPUT...",) else {},
            "apply": {"join": options["join"]} if "join" in options else {},
            "calibrate": {"level": 50},
        }.get(writer.command, {})
        if writer.folds:
            needed = {name: value for name, value in needed.items() if name not in ("val_where", "test_where")}
            needed |= {"folds": 2, "split": "rest,0,8", "split_by": "time"}
        arguments = [self._argument(metavar) for metavar in writer.arguments]
        return run(writer.command, *arguments, *as_flags(needed), writer.flag, target, *more)

    def _argument(self, metavar):
        if metavar == "DIR":
            return self.dataset
        return {"INPUT...": self.table, "FILE": "repeat"}[metavar]

    def result(self, writer):
        """Return the path of something that a writer has written. A user keeps notes in any such folder."""
        path = f"earlier{writer.suffix}"
        if error := self.write(writer, path).error:
            raise Refused(error)
        if not writer.suffix:
            Path(path, NOTES).write_text("mine")
        return path


def files_in(path):
    """Return the files at or below a path, without following a link."""
    if os.path.isfile(path):
        return [os.path.normpath(path)]
    found = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sorted(os.path.normpath(each) for each in found if not os.path.islink(each))


# What may lie at the target. Each function returns its path.


def the_input(job, writer, draw):
    return job.table


def a_file_of_the_user(job, writer, draw):
    content = draw.choice([b"<!doctype html><p>mine", b'{"format": "mine"}', b"\x89PNG\r\n\x1a\n", b"seqcut report"])
    Path(path := f"mine{writer.suffix}").write_bytes(content)
    return path


def a_folder_of_the_user(job, writer, draw):
    name = draw.choice([NOTES, "manifest.json", "scaler.json", "rows/features.npy", "fold-0/scaler.json"])
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text('{"format": "mine"}')
    return "mine"


def the_dataset(job, writer, draw):
    Path(job.dataset, NOTES).write_text("mine")
    return job.dataset


def a_part_of_the_dataset(job, writer, draw):
    path = draw.choice(files_in(job.dataset))
    return path if writer.suffix else draw.choice([path, f"{job.dataset}/rows"])


def another_kind(job, writer, draw):
    others = [each for each in WRITERS if (each.command, each.folds) != (writer.command, writer.folds)]
    return job.result(draw.choices(others, [0.1 if each.draws else 1 for each in others])[0])


def the_same_for_another_dataset(job, writer, draw):
    reads_only_the_table = writer.command == "inspect" and writer.arguments == ("INPUT...",)
    if reads_only_the_table or draw.random() < 0.5:
        other = job.case.with_rows(row | {"a": row["a"] and row["a"] * 2} for row in job.case.table.rows)
    else:
        other = job.case.with_options(batch_size=17)
    return Job(other, "other").result(writer)


def the_same(job, writer, draw):
    return job.result(writer)


FOREIGN = (the_input, a_file_of_the_user, a_folder_of_the_user, the_dataset, a_part_of_the_dataset, another_kind)
OF_ITS_KIND = (the_same_for_another_dataset, the_same)


def replaceable(path, occupant, writer, is_forced):
    """Return the files that the law lets a writer replace."""
    if occupant is not the_same and not is_forced:
        return []
    if writer.suffix:
        return [path] if os.path.isfile(path) and occupant is not a_part_of_the_dataset else []
    is_a_dataset = os.path.isdir(path) and occupant not in (a_folder_of_the_user, a_part_of_the_dataset)
    return [each for each in files_in(path) if is_a_dataset and not each.endswith(NOTES)]


def no_loss(case, attempt, seed):
    """Every file keeps its bytes, but for those that may be replaced. Running a command again simply works."""
    writer, occupant, link, is_forced = attempt
    job = Job(case, "table")
    target = path = occupant(job, writer, random.Random(seed))
    if "DIR" in writer.arguments:
        assert job.dataset
    # A report or a picture has to be named as one, so only a link leads it to a file of another name.
    if link or (writer.draws and not path.endswith(writer.suffix)):
        target = f"link{writer.suffix}"
        (os.link if link == "hard" and os.path.isfile(path) else os.symlink)(path, target)
    allowed = replaceable(path, occupant, writer, is_forced)
    is_another_name = link == "hard" and os.path.isfile(path)
    if is_another_name:  # Only that name may get new content.
        allowed = [target] if occupant is the_same or (is_forced and writer.suffix) else []
    before = {name: Path(name).read_bytes() for name in files_in(".") if name not in allowed}

    outcome = job.write(writer, target, *["--force"] * is_forced)

    lost = [name for name, content in before.items() if not os.path.isfile(name) or Path(name).read_bytes() != content]
    assert not lost, f"{writer.command} {writer.flag} replaced {occupant.__name__}: {lost}"
    if occupant is the_same:
        assert not outcome.status, outcome.error
    is_about_the_target = any(name in outcome.error for name in (target, path, "--out"))
    if outcome.status and not is_about_the_target:
        raise Refused(outcome.error)
    if is_forced and allowed and writer.suffix:
        assert not outcome.status, outcome.error
    if occupant is the_same_for_another_dataset and not is_forced:
        assert "--force" in outcome.hint


@st.composite
def attempts(draw):
    """Draw a writer, what lies at its target, any link between them, and whether it is forced."""
    writer = draw(st.sampled_from(WRITERS))
    # Drawing is slow, so a writer that draws mostly meets what it has to refuse at once.
    may_succeed = not writer.draws or draw(st.sampled_from([False] * 5 + [True]))
    occupant = draw(st.sampled_from(FOREIGN + OF_ITS_KIND * 2 if may_succeed else FOREIGN))
    is_forced = (may_succeed or occupant is a_part_of_the_dataset) and draw(st.sampled_from([False, False, True]))
    return writer, occupant, draw(st.sampled_from(["", "", "symbolic", "hard"])), is_forced


test_no_loss = law(no_loss, cases(), attempts(), SEEDS)


def test_every_command_that_is_known_to_write_is_found():
    found = {writer.command for writer in WRITERS}
    assert found >= {"split", "recut", "apply", "export", "calibrate", "report", "score", "inspect"}
