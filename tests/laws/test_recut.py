"""Recut: any chain of ``recut`` and ``split --like`` equals one ``split`` with the options that result."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

import seqcut
from seqcut.options.inherit import as_words
from seqcut.options.split import RECUT_OPTIONS, REFITTING
from seqcut.options.values import normalise
from tests.laws import options as drawing
from tests.laws.cases import Case, cases, new_folder
from tests.laws.commands import printed_by
from tests.laws.harness import Refused, assert_same_dataset, both, law, may_be_refused
from tests.laws.tables import KEYS, READINGS, SHOPS, Table

# A recut takes only the parent's own --weight, since no other is stored. Every command here is given --jobs.
CHANGEABLE = [name for name in drawing.DRAWN if name in RECUT_OPTIONS and name not in ("weight", "jobs")]
# Defaults and borders follow these, so they are drawn more often than the others.
FOLLOWED = ("steps", "predict", "seed", "split")
# With other values of these, other rows are fitted on, so what --like keeps is not what a plain split would fit.
CHOOSING_FITTED_ROWS = {"split", "split_by", "seed", "lead", "delay"}
IN_MEMORY, ON_DISK, ALL_FOLDS, LIKE, LIKE_ON_NEW_DATA = "in memory", "on disk", "all folds", "like", "like on new data"


class Link(NamedTuple):
    """One command of a chain, and the options that it is given."""

    how: str
    changes: dict

    @property
    def is_like(self):
        return self.how in (LIKE, LIKE_ON_NEW_DATA)


class Folds(NamedTuple):
    """``--folds``, ``--fold-step``, and the number of the fold that is compared."""

    count: int
    step: int | None
    number: int


def _borders_of_folds(outline):
    """Return the strategy for borders that leave room for the folds before the last."""
    quarter = len(outline.times) // outline.rows_in_a_step // 4
    val, test = st.sampled_from([0, 0, quarter - 2]), st.integers(quarter - 3, quarter)
    return st.builds("{},{},{}".format, st.sampled_from(["rest", quarter]), val, test)


@st.composite
def _changes(draw, case, options, has_folds):
    """Draw other values for a few options. They agree with those that stay."""
    names = [draw(st.sampled_from(among)) for among in (FOLLOWED, CHANGEABLE, REFITTING, CHANGEABLE)]
    changes = {}
    for name in draw(st.lists(st.sampled_from(names), min_size=1, max_size=3)):
        others = {key: value for key, value in (options | changes).items() if key != name}
        if name == "steps":
            more = {name: max(1, options[name] + draw(st.integers(-3, 2)))}
        elif name == "split" and has_folds and options.get("split_by") != "series":
            more = {name: draw(_borders_of_folds(case.outline))}
        else:
            more = draw(drawing.further_options(case.outline, others, [name]))
        more = {key: value for key, value in more.items() if key in CHANGEABLE}
        result = options | changes | more
        # Rows mode reads a table in its own way, so the manual sends a change to it or from it back to the input.
        if drawing.agree(result) and (result.get("mode") == "rows") == (options.get("mode") == "rows"):
            changes |= more
    return changes


def as_samples(case):
    """Return the case as samples that have no time and no series, which rows mode deals to the splits."""
    rows = [{name: cell for name, cell in row.items() if name not in KEYS} for row in case.table.rows]
    options = {name: case.options[name] for name in ("label_column", "missing", "dtype") if name in case.options}
    return Case(Table(rows), options | {"mode": "rows", "steps": 1}, case.outline._replace(shops=()))


@st.composite
def examples(draw):
    """Draw a case, perhaps its folds, one to three links, and what the first dataset's table does not have yet."""
    subjects = [(), ("label_column",), ("known", "scale_by"), ("gaps", "missing"), ("mode",), ("split_by",)]
    case, folds = draw(cases(always=draw(st.sampled_from(subjects)))), None
    if draw(st.sampled_from([False] * 15 + [True])):
        case = as_samples(case)
    if len(case.outline.shops) == len(SHOPS) and "group" not in case.options and draw(st.booleans()):
        dealt = case.with_options(split_by="series", split="0.5,0.25,0.25")
        case = dealt if drawing.agree(dealt.options) else case
    if not {"val_where", "test_where"} & set(case.options) and draw(st.sampled_from([False, False, True])):
        deals = case.options.get("split_by") == "series"
        case = case.with_options(split="1" if deals else draw(_borders_of_folds(case.outline)))
        step = None if deals else draw(st.sampled_from([None, None, 1, 3]))
        count = 3 if step or deals else 2
        folds = Folds(count, step, draw(st.integers(0, count - 1)))
    links, options, has_folds = [], case.options, bool(folds)
    for _ in range(draw(st.sampled_from([1, 2, 2, 3, 3]))):
        hows = [IN_MEMORY, IN_MEMORY, ON_DISK, LIKE] + [ALL_FOLDS] * has_folds * (not links) * 3
        how = draw(st.sampled_from(hows + [LIKE_ON_NEW_DATA] * (1 if links else 3)))
        link = Link(how, draw(_changes(case, options, has_folds)))
        if link.is_like and draw(st.booleans()):
            link = Link(how, {"refit": True} if draw(st.sampled_from([False, False, True])) else {})
        links.append(link)
        options, has_folds = options | link.changes, has_folds and not link.is_like
    news = draw(st.sets(st.sampled_from(["rows", "series", "words", "sizes", "ends"]), min_size=2))
    return case, folds, links, sorted(news)


def earlier_and_later(case, news):
    """Return the case at two dates, which differ in the ``news``. A new series or word sorts before the known ones."""
    shops, times = case.outline.shops, case.outline.times
    keeps_its_series = len(shops) < 3 or case.options.get("split_by") == "series"

    def is_early(row):
        is_new_series = "series" in news and not keeps_its_series and row["shop"] == shops[0]
        return not is_new_series and not ("rows" in news and row.get("time", times[0]) > times[-5])

    def is_late(row):
        has_ended = not keeps_its_series and row["shop"] == shops[1]
        return "ends" not in news or not (has_ended or row.get("time", times[-1]) < times[2])

    def as_it_was(row):
        if "words" in news:
            row = {name: {"high": "mid", "rain": "sun"}.get(cell, cell) for name, cell in row.items()}
        if "sizes" in news:
            row = row | {name: row[name] / 2 for name in READINGS if row.get(name)}
        return row

    rows, joined = case.table.rows, case.table.joined
    early = Table([as_it_was(row) for row in rows if is_early(row)], list(map(as_it_was, joined)))
    return Case(early, case.options, case.outline), case.with_rows(filter(is_late, rows))


class OneSplit(NamedTuple):
    """The one ``split`` that a chain stands for so far."""

    case: Case
    folds: Folds | None = None
    like: dict | None = None  # --like and any --refit

    def made(self):
        options = self.case.options
        if self.like:  # The columns and their cleaning come from the dataset that it names.
            options = self.like | {name: value for name, value in options.items() if name in CHANGEABLE}
        options = {"out": new_folder(), "jobs": 1, "shards": False} | options
        if not self.folds:
            return seqcut.split(self.case.write(), **options)
        count, step, number = self.folds
        return seqcut.folds(self.case.write(), count, fold_step=step, **options)[number]

    def then(self, link, dataset, later):
        """Return the split that stands for the chain with one more link. ``dataset`` is what this split made."""
        changes = {name: value for name, value in link.changes.items() if name != "refit"}
        case = self.case.with_options(**changes)
        if not link.is_like:
            return self._replace(case=case)
        if link.how == LIKE_ON_NEW_DATA:
            case = Case(later.table, case.options, case.outline)
        return OneSplit(case, like={"like": dataset.path, "refit": link.changes.get("refit")})


def recut_all_folds(fold, changes):
    """Recut the folder that holds a fold on the command line, and return the new fold of the same number."""
    out, path = new_folder(), Path(fold.path)
    printed = printed_by("recut", path.parent, "-o", out, "--jobs=1", *as_words(normalise(changes)))
    if printed.status:
        raise seqcut.SeqcutError(*re.search(r"(?s)error: (.*)\nhint: (.*)", printed.err).groups())
    return seqcut.open(f"{out}/{path.name}")


def followed(dataset, link, case):
    """Return what one link makes of a dataset. ``case`` holds the table that ``--like`` is to read."""
    if link.is_like:
        return seqcut.split(case.write(), like=dataset.path, out=new_folder(), jobs=1, **link.changes)
    if link.how == ALL_FOLDS:
        return recut_all_folds(dataset, link.changes)
    needs_a_folder = link.how == ON_DISK or link.changes.keys() & {"format", "compress", "shard_size"}
    return dataset.recut(out=new_folder() if needs_a_folder else None, jobs=1, **link.changes)


def made_unless_another_fold_is_refused(one_split, link):
    """Return the dataset of the split. A fold that is recut alone cannot be held to what refuses another."""
    try:
        return one_split.made()
    except seqcut.SeqcutError as error:
        named = re.match(r"fold-(\d+):", error.message)
        if named and int(named[1]) != one_split.folds.number and link.how != ALL_FOLDS:
            raise Refused(error.message) from error
        raise


def assert_same_result(found, expected):
    assert_same_dataset(found, expected)
    if Path(found.path).is_dir():
        assert Path(found.path, "scaler.json").read_text() == Path(expected.path, "scaler.json").read_text(), "scaler"
    for key in ("columns", "cleaning", "missing"):
        assert found.manifest[key] == expected.manifest[key], key
    assert found.manifest["recipe"]["transforms"] == expected.manifest["recipe"]["transforms"], "transforms"
    for name in CHANGEABLE:
        assert name == "shards" or found.manifest["options"][name] == expected.manifest["options"][name], name


def with_the_same_gaps_filled(dataset, link):
    """Return the link with the --max-fill that recut offers where its stored table cannot give other filled gaps."""
    if link.is_like or dataset.manifest["options"]["gaps"] != "fill":
        return link
    try:
        followed(dataset, link, None)
    except seqcut.SeqcutError as error:
        if "may fill other gaps" in error.message:
            limit = int(re.match(r"add --max-fill (\d+) ", error.hint)[1])
            return link._replace(changes=link.changes | {"max_fill": limit})
    return link


def a_chain_equals_one_split(example):
    """Each link gives the dataset of one split. After --like, that is one ``split --like`` with all later options."""
    case, folds, links, news = example
    has_new_data = any(link.how == LIKE_ON_NEW_DATA for link in links)
    first, later = earlier_and_later(case, news) if has_new_data else (case, case)
    one_split = OneSplit(first, folds)
    with may_be_refused():
        dataset = expected = one_split.made()
    for link, following in zip(links, [*links[1:], None], strict=True):
        if link.how == IN_MEMORY and following and following.is_like:  # --like needs a folder.
            link = link._replace(how=ON_DISK)
        link = with_the_same_gaps_filled(dataset, link)
        before, one_split = one_split, one_split.then(link, expected, later)
        dataset, expected = both(
            partial(followed, dataset, link, one_split.case),
            partial(made_unless_another_fold_is_refused, one_split, link),
        )
        assert_same_result(dataset, expected)
        fits_the_same_rows = not (before.like or before.folds or CHOOSING_FITTED_ROWS & set(link.changes))
        if link.how == LIKE and fits_the_same_rows:
            assert_same_dataset(dataset, OneSplit(one_split.case).made())


test_recut = law(a_chain_equals_one_split, examples())
