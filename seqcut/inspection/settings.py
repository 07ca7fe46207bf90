"""The settings of a dataset in words, as ``inspect`` shows them."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from seqcut.messages.wording import counted, listing, quote
from seqcut.options.phrases import WEEKDAYS
from seqcut.table.roles import Roles
from seqcut.table.settings import DueReadings, Schedule, Settings, Spelling
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, WEEK, Step, time_text

_DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_IDLE = {"constant": "constant columns", "index": "counters or date parts"}
_LISTED_SCHEDULES = 3

Line = tuple[str, str]  # what a setting is about, and its value


def settings_in_words(settings: Settings) -> list[Line]:
    """Return a line for each guess that decides how new data is read."""
    assert settings.roles and settings.axis
    lines = [*_of_time(settings.roles, settings.axis), *_of_spelling(settings.spelling)]
    lines.append(("clock", "UTC" if settings.is_utc else ""))
    for reason, title in _IDLE.items():
        lines.append((title, listing([name for name, found in settings.idle.items() if found == reason])))
    lines += [(f"unit of {quote(name)}", quote(unit)) for name, unit in settings.units.items()]
    lines.append(("pivot words", listing(settings.pivot_words)))
    lines += [(f"label {quote(name)}", f"combined by the {how}") for name, how in settings.label_aggregates.items()]
    lines += _of_readings(settings.reading_step, settings.due_readings)
    if settings.opening_hours:
        lines.append(("rows to forecast", _hours(settings.opening_hours.pauses)))
        others = settings.opening_hours.others[:_LISTED_SCHEDULES]
        lines += [(f"those of {listing(ids, 2)}", _hours(pauses)) for pauses, ids in others]
    lines.append(("weeks are dated on", ", ".join(settings.weekdays)))
    for join in settings.joins:
        lasting = f"each row holds for {join.step}" if join.step else "each row holds at its own moment"
        lines.append(("joined table", f"{listing(join.columns)}; {lasting if join.time else 'matched on keys alone'}"))
    return [(title, text) for title, text in lines if text]


def _of_time(roles: Roles, axis: Axis) -> Iterator[Line]:
    clock = axis.clock
    yield "series", listing(roles.ids)
    if clock.kind == "none":
        return
    details = [listing(roles.time), _DATE_ORDERS.get(clock.order or ""), clock.numbers, clock.zone]
    if clock.closes_at_midnight:
        details.append("00:00 ends its date")
    yield "time", ", ".join(filter(None, details))
    yield "step", str(axis.step)
    if axis.step.closed:
        yield "holidays", f"up to {axis.step.closed} days in a row that no series has"
    if axis.origin is not None and clock.kind == "dates":
        yield "grid counted from", time_text(np.array([axis.origin]), None, axis.step)[0]


def _of_spelling(spelling: Spelling | None) -> Iterator[Line]:
    if not spelling:
        return
    if spelling.sep:
        yield "separator", {"\t": "tab", " ": "spaces"}.get(spelling.sep, quote(spelling.sep))
    yield "decimal comma", listing([name for name, marks in spelling.marks.items() if marks.startswith(",")])
    yield "K, M and B multiply", listing(spelling.multiplied)


def _of_readings(step: Step | str | None, due: DueReadings | None) -> Iterator[Line]:
    """Yield the lines on what a bin of ``--resample`` needs to be whole."""
    if not due:
        return
    if not isinstance(step, Step):
        if silences := [timedelta(seconds=round(each / SECOND)) for each in filter(None, due.longest_silences)]:
            longest = " to ".join(map(str, sorted({min(silences), max(silences)})))
            yield "readings", f"events; the last bin is unfinished if over {longest} of it follows the last event"
        else:
            yield "readings", "events, too sparse to show an unfinished bin"
        return
    for title, schedules in {"readings": due.rows, **{quote(n): own for n, own in due.columns.items()}}.items():
        yield title, _schedule(schedules.usual, step)
        for schedule, ids in schedules.others[:_LISTED_SCHEDULES]:
            yield f"{title} of {listing(ids, 2)}", _schedule(schedule, step)
        if more := schedules.others[_LISTED_SCHEDULES:]:
            yield f"{title} of others", counted(len(more), "further schedule")


def _schedule(schedule: Schedule, step: Step) -> str:
    every = schedule.step or step
    return f"every {every}, {_hours(schedule.pauses)}" if schedule.pauses else f"every {every}"


def _hours(pauses: Sequence[tuple[int, int]]) -> str:
    """Return the open hours that these pauses leave, with days that are alike together: Mon-Fri 09:00-17:00."""
    if not pauses:
        return "at all hours"
    edges = [0, *itertools.chain.from_iterable(pauses), WEEK]
    spans = list(zip(edges[::2], edges[1::2], strict=True))

    def of_day(day: int) -> str:
        within = ((max(start - day * DAY, 0), min(stop - day * DAY, DAY)) for start, stop in spans)
        return " ".join(f"{_clock(start)}-{_clock(stop)}" for start, stop in within if start < stop)

    texts = []
    for hours, alike in itertools.groupby(range(7), of_day):
        first, *later = (WEEKDAYS[day][:3] for day in alike)
        if hours:
            texts.append(f"{first}-{later[-1]} {hours}" if later else f"{first} {hours}")
    return ", ".join(texts)


def _clock(time: int) -> str:
    return f"{time // HOUR:02}:{time % HOUR // MINUTE:02}"
