"""Accounts: each row and each window is either used or counted under one true reason, and all tell the same counts."""

import html
import json
import re
from collections import Counter, defaultdict
from datetime import time as clock_time
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import seqcut
from seqcut.options.inherit import as_words
from seqcut.options.values import normalise
from tests.laws.by_hand import ByHand, stretches, wall_clock
from tests.laws.calendars import CALENDARS
from tests.laws.cases import Case, cases
from tests.laws.commands import printed_by
from tests.laws.harness import Refused, law
from tests.laws.tables import Table
from tests.report.pages import Page

SPLITS = ("train", "val", "test")


def number(text):
    return int(text.replace(",", ""))


def check_columns(hand):
    """Each column of the file has a role, or is left out for a reason that holds."""
    table, options, left_out = hand.case.table, hand.options, hand.manifest["columns"]["left_out"]
    conditions = [*options["where"], *(options[f"{split}_where"] or "" for split in SPLITS)]
    used = {*hand.inputs, *hand.labels, *options["id"], *options["time"], options["group"], options["as_of"]}
    used |= {*options["exclude"], *(re.split("!?=", condition)[0] for condition in conditions)}
    for name in [*table.columns, *(table.joined[0] if table.joined else ())]:
        cells = [row[name] for row in (hand.kept if name in table.columns else table.joined)]
        if options["as_of"] and name in table.columns:  # The empty cell of one version is not that of its row.
            cells = [hand.version(readings, name, lambda issued: True) for readings in hand.readings.values()]
        reasons = {
            None: name in used,
            "unused": name in options["exclude"] or (name not in used and "features" in hand.case.options),
            "constant": len(set(cells)) == 1,
            "empty": set(cells) == {None},
            "text": any(isinstance(cell, str) for cell in cells),
            "index": all(isinstance(cell, int) for cell in cells) and len(set(cells)) > 1,
        }
        assert reasons[left_out.get(name)], f"the column {name} is left out as {left_out.get(name)}"


def repeats_by_reason(hand):
    """Return the rows of the file that repeat the time of an earlier one. Other versions of a row are no repeats."""
    options, every = hand.options, hand.readings.values()
    repeats = sum(len(rows) - len({(row.get("time"), row.get("issued")) for row in rows}) for rows in every)
    if options["duplicates"] == "keep" and not options["as_of"]:
        return Counter()
    if options["duplicates"] != "error":
        return Counter(duplicate_rows=repeats)
    if options["resample"] and "identical_rows" not in hand.manifest["cleaning"]:
        return Counter()  # Two events may be alike. Then both have to be among the resampled rows.
    return Counter(identical_rows=repeats)


def rows_by_reason(hand):
    """Return the rows that ``cleaning`` has to count. Each row of the file is in the dataset, or among them."""
    options, repeats = hand.options, repeats_by_reason(hand)
    counts = repeats + Counter(filtered_rows=len(hand.case.table.rows) - len(hand.kept))
    used = {(row.shop, hand.key(row.time)) for row in hand.rows}
    unused = [key for key in hand.readings if key not in used]
    # A partial bin may come back as an empty row, where series have to end together. It then counts as both.
    come_back = min(
        hand.manifest["cleaning"].get("partial_bins", 0) - len(unused), sum(r.is_emptied for r in hand.rows)
    )
    if options["resample"]:
        counts["resampled_rows"] = len(hand.kept) - repeats.total()
        counts["partial_bins"] = len(unused) + max(come_back, 0)
    else:
        measured = [name for name in hand.inputs + hand.labels if name not in options["known"] + options["static"]]
        for key in unused:
            cells = [row.get(name) for row in hand.readings[key] for name in measured]
            assert set(cells) == {None}, f"the row {key} is neither used nor counted"
        counts["empty_rows"] = len(unused)
    if options["snap"]:
        counts["snapped_rows"] = sum(row["time"].minute > 0 for row in hand.kept)
    counts["added_rows"] = sum(not row.readings for row in hand.rows) + max(come_back, 0)
    return counts


def cells_by_reason(hand):
    counts, names = Counter(), hand.inputs + hand.labels
    for row in hand.rows:
        counts["missing_cells"] += sum(row.cells[name] is None for name in names)
        counts["filled_cells"] += sum(row.cells[name] is None and row.filled[name] is not None for name in names)
        counts["unusable_rows"] += not hand.is_usable(row)
    return counts


def gaps_by_reason(hand):
    """Return the gaps that the rows had before any was filled."""
    gaps = 0
    for rows in hand.series.values():
        times = {row.time for row in hand.rows if row.readings} if hand.options["panel"] else ()
        read = [row for row in rows if row.readings or row.time in times]
        gaps += sum(hand.steps_between(before.time, row.time) != 1 for before, row in pairwise(read))
    if hand.options["gaps"] != "ignore":
        return Counter(gaps=gaps)
    return Counter(ignored_gaps=0 if hand.options["mode"] == "rows" else gaps)


COUNTED_BY_HAND = (
    "filtered_rows", "identical_rows", "duplicate_rows", "resampled_rows", "partial_bins", "snapped_rows",
    "empty_rows", "added_rows", "missing_cells", "filled_cells", "unusable_rows", "gaps", "ignored_gaps",
)  # fmt: skip


def check_rows(hand, notices):
    expected = rows_by_reason(hand) + cells_by_reason(hand) + gaps_by_reason(hand)
    cleaning = Counter(hand.manifest["cleaning"])
    cleaning["added_rows"] = cleaning["inserted_rows"] + cleaning["absent_rows"]
    for reason in COUNTED_BY_HAND:
        found = cleaning[reason]
        assert found == expected[reason], f"{reason} are counted as {found}, and are {expected[reason]}"
    # The rows after the last target lie in no split, and their targets are among the missing cells.
    has_targets = [row for row in hand.rows if any(row.cells[name] is not None for name in hand.targets)]
    assert all(row.split for row in has_targets) or "unused" in notices, "rows lie in no split, and nothing says so"
    by_split = Counter(row.split for row in hand.rows if row.split)
    assert by_split == {name: split["rows"] for name, split in hand.manifest["splits"].items()}, "rows of the splits"


class Window(NamedTuple):
    """A window that could have been. It is named by the place of its last input on its timeline."""

    timeline: str | None
    last: int
    fate: str  # possible, or the reason for which it is lost
    members: list  # for each series in it, its rows


def timelines_of(hand):
    """Return the series that share their windows, by the name of their timeline."""
    if hand.options["panel"]:
        return {None: list(hand.series.values())}
    found = defaultdict(list)
    for name, rows in hand.series.items():
        found[rows[0].group if hand.options["group"] else name].append(rows)
    return found


def runs_of(rows, places, is_usable):
    """Return the runs of a series, each as its first place on the timeline and its rows."""
    before = {id(row): earlier for earlier, row in pairwise(rows)}

    def goes_on(row):
        earlier = before[id(row)]
        is_next = places[id(row)] == places[id(earlier)] + 1
        return row.follows and is_next and is_usable(row) and is_usable(earlier)

    return [(places[id(run[0])], run) for run in stretches(rows, goes_on) if is_usable(run[0])]


def windows_in(run_first, run, span, split, options):
    """Return the rows of each window that lies in a run and belongs to a split, by the place of its last input."""
    steps, beyond, found = options["steps"], options["lead"] + options["predict"], {}
    border = span.start + (0 if split == "train" else options["embargo"])
    for last in range(run_first + (options["min_steps"] or steps) - 1, run_first + len(run) - beyond):
        first = max(last - steps + 1, run_first)
        if split != "train" and options["predict"]:
            is_inside = last + options["lead"] + 1 >= border
        elif split != "train" and options["reaches_back"]:
            is_inside = last + 1 >= border
        else:
            is_inside = first >= border
        if is_inside and last + beyond < span.stop:
            found[last] = run[first - run_first : last + beyond + 1 - run_first]
    return found


def windows_of(hand, split):
    """Return each window that the split would have, were there neither gaps nor missing cells, and any that it has."""
    options, found = hand.options, []
    for name, series in timelines_of(hand).items():
        if options["group"]:
            by_time = {row.time: row for rows in series for row in rows}
            timeline = [by_time[time] for time in sorted(by_time)]
            ticks = {row.time: place for place, row in enumerate(timeline)}
            places = {id(row): ticks[row.time] for rows in series for row in rows}
        else:
            timeline, places = series[0], {id(row): place for rows in series for place, row in enumerate(rows)}
        sizes = Counter(row.split for row in timeline)
        border = sum(sizes[earlier] for earlier in SPLITS[: SPLITS.index(split)])
        span = range(border, border + sizes[split])
        fates = {last: ("gap", [rows]) for last, rows in windows_in(0, timeline, span, split, options).items()}
        for fate, is_usable in (("missing", lambda row: True), ("possible", hand.is_usable)):
            members = defaultdict(list)
            for first, run in (run for rows in series for run in runs_of(rows, places, is_usable)):
                for last, rows in windows_in(first, run, span, split, options).items():
                    members[last].append(rows)
            fates |= {last: (fate, own) for last, own in members.items()}
        found += [Window(name, last, *fates[last]) for last in sorted(fates)]
    return [window._replace(fate=chosen_fate(window, hand, split)) for window in found]


def chosen_fate(window, hand, split):
    """Return what becomes of a window under the options that look at its rows."""
    options = hand.options
    if window.fate != "possible":
        return window.fate
    if options["label_rule"] == "pure":
        labels = ({row.cells[hand.labels[0]] for row in rows} for rows in window.members)
        if any(len(own) > 1 for own in labels):
            return "mixed_windows"
    if split == "train" and not all(row.is_trainable for rows in window.members for row in rows):
        return "untrainable_windows"
    return "possible"


def at_the_origin(windows, options):
    """Return those of the possible windows that --origin asks for. It chooses among them, as a stride does."""
    if options["origin"] == "end":
        return list({window.timeline: window for window in windows}.values())

    def is_on_time(window):
        time = wall_clock(window.members[0][-options["predict"]].time)  # Without a horizon, that is its first row.
        return time.weekday() == 0 if options["origin"] == "Mon" else time.time() == clock_time(0)

    return list(filter(is_on_time, windows)) if options["origin"] else windows


def check_windows(hand, windows):
    """The manifest counts each window as possible, or under the one reason that cost it."""
    options, splits = hand.options, hand.manifest["splits"]
    could_be = {
        name: own if options["origin"] == "end" else at_the_origin(own, options) for name, own in windows.items()
    }
    fates = {name: Counter(window.fate for window in could_be[name]) for name in splits}
    for name, reason in product(splits, ("gap", "missing")):
        assert splits[name]["lost_windows"][reason] == fates[name].pop(reason, 0), f"windows that are lost to {reason}"
    rest = sum(fates.values(), Counter())
    left_out = {reason: hand.manifest["cleaning"].get(reason, 0) for reason in ("mixed_windows", "untrainable_windows")}
    unknown = sum(split["lost_windows"].get("not_yet_known") or 0 for split in splits.values())
    if options["versioned"] or options["delay"]:
        # The law of no future says which windows were not yet known. Here they only have to make up the difference.
        counted = sum(split["possible_windows"] for split in splits.values()) + unknown + sum(left_out.values())
        is_balanced = counted <= rest.total() if options["origin"] == "end" else counted == rest.total()
        assert is_balanced, "windows are neither possible nor counted"
        return
    assert not unknown and left_out == {reason: rest[reason] for reason in left_out}, "windows that are left out"
    for name, split in splits.items():
        possible = at_the_origin([window for window in windows[name] if window.fate == "possible"], options)
        assert split["possible_windows"] == len(possible), "possible windows"


def served_windows(hand, dataset, split, windows):
    """Return the windows of a split's first epoch, after checking that each is a possible one."""
    options, batch, ids = hand.options, dataset.arrays(split), hand.manifest["ids"]
    lasts = (batch["start"] + options["steps"] - 1).tolist()
    if options["group"]:
        names = [ids[batch["series"][first]].partition("/")[0] for first, _ in batch["start_end"]]
    elif "series" in batch:
        names = [ids[series] for series in batch["series"]]
    else:
        names = [None] * len(lasts)
    possible = {(window.timeline, window.last): window for window in windows if window.fate == "possible"}
    assert len(lasts) == hand.manifest["splits"][split]["epochs"][0]["windows"], "windows of the first epoch"
    assert possible.keys() >= set(zip(names, lasts, strict=True)), "a window is served that was lost"
    return [possible[key] for key in zip(names, lasts, strict=True)]


def forecasts_of(hand, served):
    """Return, for each series in each window, its last input row, the rows that it forecasts, and all its rows."""
    horizon, beyond = hand.options["predict"], hand.options["predict"] + hand.options["lead"]
    return [(rows[-beyond - 1], rows[-horizon:], rows) for window in served for rows in window.members]


def check_cutoffs(hand, split, forecasts):
    """Each series is scored at each of its cutoffs, unless none of the cells that it forecasts there was observed."""
    targets, by = hand.options["target"], ["--by=cutoff", *["--by=series"] * bool(hand.manifest["ids"])]
    observed = {
        (last.series, last.time)
        for last, rows, _ in forecasts
        if any(row.cells[name] is not None for row in rows for name in targets)
    }
    printed = printed_by("score", "dataset", f"--split={split}", "--json", "--metrics=mae", *by)
    if not observed:
        assert "none was observed" in printed.err
        return
    assert not printed.status, printed.err
    assert len(json.loads(printed.out)["repeat"]["by"]) == len(observed), "cutoffs that are scored"


def steps_of_totals(hand, forecasts, key):
    """Return, for each step of each cutoff of each total, whether all series that have a row then forecast it."""
    latest, times_by_step = defaultdict(dict), defaultdict(lambda: defaultdict(list))
    for last, rows, _ in forecasts:
        latest[last.series][hand.moment_of(last)] = Counter(map(hand.moment_of, rows))
        for step, row in enumerate(rows):
            times_by_step[key(last), hand.moment_of(last)][step].append(hand.moment_of(row))
    present = Counter((key(row), hand.moment_of(row)) for row in hand.rows)
    steps = []
    for (total, cutoff), by_step in times_by_step.items():
        forecast = Counter()
        for name, own in latest.items():
            if key(hand.series[name][0]) == total and (earlier := [time for time in own if time <= cutoff]):
                forecast += own[max(earlier)]
        steps += [forecast.pop(min(times), 0) == present[total, min(times)] for times in by_step.values()]
    return steps


def check_steps_of_totals(hand, split, forecasts, total):
    """Each step of each cutoff of each total is printed, or else is counted since some series has no forecast."""
    steps = steps_of_totals(hand, forecasts, (lambda row: "") if total == "all" else (lambda row: row.shop))
    printed = printed_by("inverse", "dataset", "repeat", f"--split={split}", f"--total={total}")
    if "at different moments" in printed.err:
        raise Refused(printed.err)
    if not any(steps):
        assert "at no time do all series" in printed.err
        return
    assert not printed.status, f"--total is refused: {printed.err.partition('error: ')[2]}"
    assert len(printed.out.splitlines()) - 1 == sum(steps) * len(hand.options["target"]), "steps of totals"
    counted = sum(map(number, re.findall(r"left out ([\d,]+) of [\d,]+ steps? of totals", printed.err)))
    assert counted == len(steps) - sum(steps), "steps of totals that are left out"


def figures_of(split):
    lost = split["lost_windows"]
    return {
        "rows": split["rows"],
        "possible": split["possible_windows"],
        "windows": split["epochs"][0]["windows"],
        "lost to gaps": lost["gap"],
        "lost to missing": lost["missing"],
        "not yet known": lost.get("not_yet_known") or 0,
    }


def check_summary(manifest, summary):
    """The table of the splits, whose figures keep to the right of their titles, and the line about cleaning."""
    header, *lines = re.search(r"(?ms)^split +rows .*?(?=\n\n|\n?\Z)", summary)[0].splitlines()
    assert [line.split()[0] for line in lines] == list(manifest["splits"])
    for line, split in zip(lines, manifest["splits"].values(), strict=True):
        for title, expected in figures_of(split).items():
            shown = line[: header.index(title) + len(title)].split()[-1] if title in header else "0"
            assert number(shown) == expected, f"{title} in the summary"
    cleaning = re.findall(r"([a-z][a-z ]*) ([\d,]*\d)", summary.partition("\ncleaning: ")[2])
    assert {reason.replace(" ", "_"): number(count) for reason, count in cleaning} == manifest["cleaning"]


def check_report(dataset):
    page, manifest = Page.of(dataset), dataset.manifest
    for shown, split in zip(page.table("splits lie"), manifest["splits"].values(), strict=True):
        for title, expected in figures_of(split).items():
            assert number(shown.get(title, "0")) == expected, f"{title} in the report"
    items = re.findall(r"<li>(.*?)</li>", html.unescape(page.section("What was read, changed")))
    counts = [found[0] for item in items if (found := re.findall(r"(?<![\w\"])\d[\d,]*\b", item))]
    assert not Counter(manifest["cleaning"].values()) - Counter(map(number, counts)), "cleaning in the report"


def accounts(case, split, total, has_report):
    printed = printed_by("split", case.write(), "--out=dataset", *as_words(normalise({"jobs": 1} | case.options)))
    if printed.status:
        assert "hint: " in printed.err, printed.err
        raise Refused(printed.err.partition("error: ")[2])
    dataset = seqcut.open("dataset")
    hand, splits = ByHand(case, dataset), dataset.manifest["splits"]
    check_summary(dataset.manifest, printed.err)
    if has_report:
        check_report(dataset)
    check_columns(hand)
    check_rows(hand, printed.err)
    windows = {name: windows_of(hand, name) for name in splits}
    check_windows(hand, windows)
    options, split = hand.options, split if split in splits else list(splits)[-1]
    if options["mode"] == "rows" and dataset.manifest["time"]["kind"] == "none":
        return  # These samples are named by their line in the file, and forecast nothing.
    served = served_windows(hand, dataset, split, windows[split])
    if not options["predict"]:
        return
    if total and options["split_by"] in ("time", "each"):
        check_steps_of_totals(hand, split, forecasts_of(hand, served), total if options["id"] else "all")
    else:
        check_cutoffs(hand, split, forecasts_of(hand, served))


test_accounts = law(
    accounts,
    cases(),
    st.sampled_from(["test", "val"]),
    st.sampled_from([None, "all", "shop"]),
    st.sampled_from([False] * 39 + [True]),
)


def test_a_total_is_scored_across_a_holiday():
    rows = [{"time": day, "a": day.day / 2} for day in CALENDARS["trading days"].times(32)]
    accounts(Case(Table(rows), {"steps": 2, "split": "0.5,0,0.5"}), "test", "all", has_report=False)


def test_a_total_of_test_needs_no_total_of_train():
    days = CALENDARS["trading days"].times(48)
    rows = [{"time": day, "a": day.day / 2} for day in days[7:]]
    accounts(Case(Table(rows), {"steps": 6, "split": "10,0,31"}), "test", "all", has_report=False)


def test_a_cutoff_is_scored_or_counted_where_a_series_skips_the_last_times_of_train():
    rows = [{"time": time, "shop": shop, "a": time / 2} for shop in "pq" for time in range(12)]
    rows = [row for row in rows if row["shop"] == "p" or row["time"] not in (6, 7)]
    options = {"id": "shop", "time": "time", "steps": 2, "split": "8,0,4", "gaps": "ignore"}
    accounts(Case(Table(rows), options), "test", "all", has_report=False)


def test_two_holes_at_noon_in_three_days_are_no_lunch_break():
    rows = pd.DataFrame({"time": pd.date_range("2021-03-01", periods=69, freq="h"), "a": np.arange(69) % 5 + 1.5})
    options = {"resample": "3h", "agg": "sum", "missing": "keep", "steps": 1, "split": "1", "out": "dataset"}
    sums = seqcut.split(rows.drop([12, 13, 36]), **options).rows().set_index("time")["a"]
    assert sums.index[sums.isna()].tolist() == [rows["time"][12], rows["time"][36]]
