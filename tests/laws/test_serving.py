"""Serving: a dataset and its exported recipe serve the dataset's own window, from the file as it stood at the time."""

import random
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from hypothesis import strategies as st

import seqcut
from tests.laws import forms
from tests.laws.calendars import CALENDARS
from tests.laws.cases import Case, cases
from tests.laws.harness import Refused, law, may_be_refused
from tests.laws.tables import Outline, Table
from tests.laws.windows import assert_same_inputs, moments_of, unknown_at, windows_of, with_cells_changed, with_times


class Request(NamedTuple):
    """How a window is asked for."""

    pick: int = 0  # chooses the window
    is_exported: bool = False
    is_last: bool = True  # --last on the file as it stood, or else --at on the whole file
    is_short: bool = False  # The file begins with the window's first row.
    lists_the_coming_times: bool = False  # even where it need not
    rows_into_the_bin: int = 0  # The file holds so many readings of the bin that the moment begins.
    form: Callable = forms.plain  # of the file that is trained on
    later_form: Callable | None = None  # of the file that is served, if the export has changed since


def own_rows(case, shop):
    """Return the times and rows of one shop, or of all for a panel, with the cells that are joined to them."""
    joined = {(row.get("time"), row.get("shop")): row for row in case.table.joined}
    rows = ((time, row) for time, row in with_times(case.table.rows) if shop in (None, row.get("shop")))
    rows = ((time, row) for time, row in rows if "where" not in case.options or row["state"] == "ok")
    return [(time, row | joined.get((time, row.get("shop")), {})) for time, row in rows]


def is_whole(case, shop, first, stop):
    """Return whether a shop, or each of a panel, has all its cells at each of the calendar's times in a span."""
    rows = [row for time, row in own_rows(case, shop) if first <= time < stop and row.get("issued", time) == time]
    shops = {row.get("shop") for _, row in own_rows(case, shop)}
    wanted = sum(first <= time < stop for time in case.outline.times) * len(shops)
    has_all_cells = all(cell is not None for row in rows for cell in row.values())
    return has_all_cells and len({(row.get("time", id(row)), row.get("shop")) for row in rows}) == wanted > 0


def has_unnamed_zone(case, options):
    return getattr(case.outline.times[0], "tzinfo", None) and not options["tz"]


def shows_its_moment(case, moment, options):
    """Return whether the file as it stood ends with a reading. Otherwise it cannot be told from an older file."""
    if options["as_of"] and options["delay"]:  # Its times of issue say that the late cells were there at once.
        return False
    coming = moment.times[moment.place :][: options["lead"] + options["predict"]]
    if options["gaps"] == "ignore" and not options["resample"] and not set(coming) <= set(case.outline.times):
        return False  # An empty row between two steps is a note, and cannot announce a reading that will be late.
    latest_delay = max((int(text.partition("=")[2]) for text in options["delay"]), default=0)
    if not case.outline.binned:  # In a bin, a flag whose last cell is empty looks like a column that stops early.
        case = case.with_rows({n: c for n, c in row.items() if n != "promo"} for row in case.table.rows)
    if options["zero_fill"] and not options["known"] and has_unnamed_zone(case, options):
        return False  # It would have to list the coming times, and there those would be rows of zeros.
    if not all(is_whole(case, moment.window.shop, moment.earlier(n), moment.time) for n in {1, latest_delay + 1}):
        return False
    # A week whose Friday is a holiday looks unfinished.
    is_trading_week = case.outline.binned and case.outline.calendar == "trading days"
    return not is_trading_week or max(time for time in case.outline.times if time < moment.time).weekday() == 4


def as_it_stood(case, moment, options, request):
    """Return the case whose table has only what was known at the moment, or a few readings of a bin later."""
    shop, horizon = moment.window.shop, options["lead"] + options["predict"]
    now = moment.time
    if options["resample"] and case.outline.calendar != "events":  # No reading shows that events are yet to come.
        stop = moment.times[moment.place + 1 :][:1]
        in_the_bin = [time for time in case.outline.times if stop and moment.time <= time < stop[0]]
        if 1 < len(in_the_bin) <= case.outline.rows_in_a_step + 1:  # Otherwise a gap follows the bin.
            now = in_the_bin[min(request.rows_into_the_bin, len(in_the_bin) - 1)]
    is_unknown = unknown_at(moment, options)
    delayed = [text.partition("=")[0] for text in options["delay"]]

    def is_blank(time, row, name):
        return is_unknown(time, row, name) and (name in delayed or not moment.time <= time < now)

    # seqcut cannot foresee a holiday, a hole that is to be ignored, or a clock change in a zone that it is not told.
    has_holes = case.outline.calendar == "trading days" or options["gaps"] == "ignore"
    is_uneven = has_holes or has_unnamed_zone(case, options)
    lists_the_coming_times = request.lists_the_coming_times or is_uneven
    if options["zero_fill"]:  # There an empty row at the end is a row of zeros, unless it gives a known column.
        lists_the_coming_times = False
    lists_the_coming_times = horizon and (lists_the_coming_times or options["known"])
    # Where gaps are filled, only a later row shows that an absent one is a gap.
    beyond = [] if options["gaps"] == "fill" else moment.times[moment.place + horizon :][:1]
    first = moment.earlier(options["steps"])
    is_short = request.is_short and is_whole(case, shop, first, moment.earlier(options["steps"] - 1))
    if options["resample"] and case.outline.calendar == "trading days" and first not in case.outline.times:
        is_short = False  # A file that begins on the day after a holiday looks as if it began within a week.

    begun = {row.get("shop") for time, row in with_times(case.table.rows) if time < now}

    def is_there(time, row):
        if is_short and time < first:
            return False
        if time < now:
            return "issued" not in row or row["issued"] < moment.time
        if options["missing"] == "error" and row.get("shop") not in begun:  # Its empty rows would be refused, as asked.
            return False
        return lists_the_coming_times and not (beyond and time >= beyond[0])

    def listed_in_time(row):
        """Return the row, which is empty if it was not yet issued, with a time of issue that has passed."""
        if "issued" in row and row["issued"] >= moment.time:
            return row | {"issued": moment.earlier(1)}
        return row

    blanked = with_cells_changed(case, is_blank, lambda name, cell: None).table
    rows = [listed_in_time(row) for time, row in with_times(blanked.rows) if is_there(time, row)]
    return replace(case, table=Table(rows, blanked.joined))


def written(case, form):
    """Write a table in a form, if that can hold it, and return the input and the options that it needs."""
    case.write()
    return form(case, random.Random(len(case.table.rows))) or forms.plain(case, None)


def served(server, live, shop, form, **when):
    """Return the window that is served for one shop. Another shop that cannot be served is left out, as hinted."""
    try:
        dataset = server.apply(written(live, form)[0], **when)
    except seqcut.SeqcutError as error:
        if "at least a week" in error.hint and live.outline.times[-1] - live.outline.times[0] < timedelta(days=7):
            raise Refused("a few days cannot show which weekdays are open") from error
        if shop is None or f'{shop}"' in error.message.lower() or "leave that series out" not in error.hint:
            raise
        alone = live.with_rows(row for row in live.table.rows if row["shop"] == shop)
        dataset = server.apply(written(alone, form)[0], **when)
    windows = [window for window in windows_of(dataset, "test", live) if window.shop == shop]
    assert len(windows) == 1, f"{len(windows)} windows are served"
    return windows[0]


def is_followed_at_once(moment):
    """Return whether no gap lies between the inputs and the moment, as one may where nothing is forecast."""
    spacings = sorted(later - time for time, later in zip(moment.times, moment.times[1:], strict=False))
    return moment.time - moment.earlier(1) == spacings[len(spacings) // 2]


def serving(case, request):
    """Cut the table, and ask for one of its last split's windows again."""
    if request.form in forms.WIDE:
        case = forms.as_a_grid(case)
    source, reading = written(case, request.form)
    with may_be_refused():
        dataset = server = case.split(source, **reading)
    options, split = dataset.manifest["options"], list(dataset.manifest["splits"])[-1]
    for name in ("known", "static", "categorical", "delay"):  # The file may have these names in capitals.
        options = options | {name: [text.lower() for text in options[name]]}
    if request.is_exported:
        dataset.export("recipe.json")
        server = seqcut.open("recipe.json")
        assert server.verify()["ok"]
    if split == "train" and options["hide"]:
        raise Refused("training hides other cells in each epoch")
    moments = [each for each in moments_of(dataset, split, case) if options["predict"] or is_followed_at_once(each)]
    if not moments:
        raise Refused("no window is followed by a row")
    moment, form = moments[request.pick % len(moments)], request.later_form or request.form
    if not (request.is_last and shows_its_moment(case, moment, options)):
        assert_same_inputs(served(server, case, moment.window.shop, form, at=moment.time), moment.window)
        return
    found = served(server, as_it_stood(case, moment, options, request), moment.window.shop, form, last=True)
    if "time" not in case.table.columns:  # The rows of a short file are counted from its own first.
        found = found._replace(cutoff=moment.window.cutoff)
    assert_same_inputs(found, moment.window)


def requests_with(forms_to_train_on, later_forms=(None,)):
    return st.builds(
        Request,
        pick=st.integers(0, 99),
        is_exported=st.booleans(),
        is_last=st.sampled_from([True, True, False]),
        is_short=st.booleans(),
        lists_the_coming_times=st.booleans(),
        rows_into_the_bin=st.sampled_from([0, 0, 1, 2]),
        form=st.sampled_from(forms_to_train_on),
        later_form=st.sampled_from(later_forms),
    )


_LASTING_FORMS = forms.pivoted, forms.newest_first, forms.a_file_for_each_series, forms.german_export, *forms.WIDE
_SELF_EXPLAINING_FORMS = forms.another_export, forms.another_export, forms.plain, forms.parquet, forms.frame
requests = st.one_of(
    requests_with([forms.plain]),
    requests_with(_LASTING_FORMS),
    requests_with(_SELF_EXPLAINING_FORMS, _SELF_EXPLAINING_FORMS),
)
test_serving = law(serving, cases(), requests)


def test_a_sum_that_lacks_readings_is_missing_in_a_short_file_too():
    times = CALENDARS["quarter days"].times(80)
    lost = times[65:72:2]
    rows = [{"time": time, "a": 1.5 + number % 4} for number, time in enumerate(times) if time not in lost]
    outline = Outline("quarter days", (), True, times, (), 0)
    options = {"steps": 4, "resample": "D", "agg": "sum", "missing": "keep"}
    serving(Case(Table(rows), options, outline), Request(pick=3, is_short=True))
