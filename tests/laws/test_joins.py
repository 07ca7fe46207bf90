"""Joins: a row gets the joined values of its own time, whatever the steps and the stamps of the two tables.

A later export may be stamped in another way, and may be short. It is then served alike, or refused.
"""

import random
from datetime import date, timedelta
from statistics import mean
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import seqcut
from seqcut.messages.notices import captured
from tests.laws.harness import Refused, law, may_be_refused
from tests.laws.periods import NEED_A_ZONE, STAMPS, STEPS, periods, stamps_for
from tests.laws.tables import SEEDS, SHOPS, one_time_in, write_csv

STEPS_OF_A_WINDOW, PREDICTED = 3, 2
_DAYS_OF = {"15min": 0, "h": 1, "D": 1, "B": 1, "W": 7, "M": 31, "Q": 92}
_DAYS_OF_THE_INPUT = {"h": 3, "D": 40, "B": 50, "W": 200, "M": 700}
_JOINED_TO = {"h": ["15min", "h", "D", "W"], "D": ["h", "D", "W", "M"], "B": ["h", "D", "B", "W", "M"]}
_JOINED_TO |= {"W": ["D", "W", "M", "Q"], "M": ["D", "W", "M", "Q"]}
_BINNED_FROM = {"h": "15min", "D": "h", "W": "D", "M": "D"}
_AGGREGATES = {"sum": sum, "mean": mean, "max": max, "first": lambda cells: cells[0], "last": lambda cells: cells[-1]}


class Export(NamedTuple):
    """How the two tables are stamped."""

    stamp: str
    joined_stamp: str


class Job(NamedTuple):
    step: str
    joined_step: str
    is_binned: bool  # The input has the rows of the next finer step, and is resampled.
    lists_events: bool  # The joined table has rows for only some days.
    first_day: date
    zone: str
    shops: tuple[str, ...]
    is_joined_by_shop: bool
    is_known: bool
    agg: str
    has_zone: bool
    export: Export
    later_export: Export
    is_short: bool  # The later export has only the rows that the window needs.
    seed: int

    @property
    def step_of_the_file(self):
        return _BINNED_FROM[self.step] if self.is_binned else self.step

    @property
    def is_finer(self):
        return STEPS.index(self.joined_step) < STEPS.index(self.step) and {self.step, self.joined_step} != {"D", "B"}

    @property
    def is_lagged(self):
        is_coarser = STEPS.index(self.joined_step) > STEPS.index(self.step)
        return is_coarser and not self.is_known


@st.composite
def jobs(draw):
    step = draw(st.sampled_from(list(_JOINED_TO)))
    joined_step = draw(st.sampled_from(_JOINED_TO[step]))
    is_binned = step in _BINNED_FROM and draw(one_time_in(4))
    lists_events = joined_step == "D" and draw(one_time_in(3))
    own_stamps = stamps_for(_BINNED_FROM[step] if is_binned else step, is_input=True)
    stamps = st.sampled_from(own_stamps), st.sampled_from(stamps_for(joined_step, is_input=False))
    export = Export(*map(draw, stamps))
    later_export = Export(*(draw(st.one_of(st.just(own), other)) for own, other in zip(export, stamps, strict=True)))
    # Each of the first four is the eve of a change of the clocks in one of the zones.
    month, day = draw(st.sampled_from([(3, 13), (3, 27), (10, 30), (11, 6), (5, 14), (9, 25)]))
    return Job(
        step,
        joined_step,
        is_binned,
        lists_events,
        first_day=date(2021, month, day),
        zone=draw(st.sampled_from(["Europe/Berlin", "America/New_York"])),
        shops=SHOPS[: draw(st.sampled_from([0, 2]))],
        is_joined_by_shop=draw(st.booleans()),
        is_known=lists_events or draw(st.booleans()),
        agg="sum" if lists_events else draw(st.sampled_from(list(_AGGREGATES))),
        has_zone=bool(NEED_A_ZONE & set(export)) or draw(st.booleans()),
        export=export,
        later_export=later_export,
        is_short=draw(st.booleans()),
        seed=draw(SEEDS),
    )


def tables_of(job):
    """Return the cells of the input and of the joined table, which has a longer span, by shop and period."""
    draw = random.Random(job.seed)
    last_day = job.first_day + timedelta(_DAYS_OF_THE_INPUT[job.step])
    margin = timedelta(3 * _DAYS_OF[job.joined_step] + 1)
    own = periods(job.step, job.first_day, last_day, job.zone)
    joined = periods(job.joined_step, job.first_day - margin, last_day + margin, job.zone)
    if job.lists_events:
        # One lies early in the input. Another follows it at once, so that they do not look like a coarser table.
        certain = job.first_day, job.first_day + timedelta(1)
        joined = [period for period in joined if period.start.date() in certain or draw.random() < 0.3]
    shops = job.shops or [None]
    readings = {(shop, period): round(draw.uniform(10, 20), 7) for shop in shops for period in own}
    joined_shops = shops if job.is_joined_by_shop else [None]
    return readings, {(shop, period): round(draw.uniform(1, 9), 3) for shop in joined_shops for period in joined}


def sources_of(job, joined, shop, row):
    """Return the keys of the joined rows from which a row of the input takes its value."""
    own = [(each, period) for each, period in joined if each in (None, shop)]
    if job.is_finer:  # A week counts for the month in which it ends.
        return [(each, period) for each, period in own if row.start < period.stop <= row.stop]
    # A week that crosses the end of a month is matched by its date.
    moment = row.stop - timedelta(seconds=1) if job.export.stamp.startswith("last") and not job.is_binned else row.start
    if job.is_lagged:
        return [(each, period) for each, period in own if period.stop <= moment][-1:]
    return [(each, period) for each, period in own if period.start <= moment < period.stop]


def expected_for(job, joined, shop, row):
    return _AGGREGATES[job.agg]([joined[key] for key in sources_of(job, joined, shop, row)])


def in_the_file(job, readings):
    """Return the readings as the input has them. Each row of a bin has the bin's reading."""
    if not job.is_binned:
        return readings
    starts = [period.start for _, period in readings]
    parts = periods(job.step_of_the_file, min(starts).date(), max(starts).date() + timedelta(32), job.zone)
    return {
        (shop, part): cell
        for (shop, period), cell in readings.items()
        for part in parts
        if period.start <= part.start < period.stop
    }


def write(path, cells, stamp, column):
    keys = (STAMPS[stamp](period) | ({"shop": shop} if shop else {}) for shop, period in cells)
    return write_csv(path, [key | {column: cell} for key, cell in zip(keys, cells.values(), strict=True)])


def write_both(job, export, readings, joined):
    write("joined.csv", joined, export.joined_stamp, "price")
    return write("table.csv", in_the_file(job, readings), export.stamp, "a")


def options_of(job):
    options = {"steps": STEPS_OF_A_WINDOW, "predict": PREDICTED, "target": "a", "join": "joined.csv", "split": "1"}
    options |= {"mode": "sliding", "scaler": "none", "dtype": "float64", "marks": "none"}
    options |= {"id": "shop"} if job.shops else {}
    options |= {"known": "price"} if job.is_known else {}
    options |= {"agg": [f"price={job.agg}"]} if job.is_finer else {}
    options |= {"zero_fill": "price"} if job.lists_events else {}
    if job.is_binned:
        options |= {"resample": job.step, "agg": ["a=max", *options.get("agg", ())]}
    return options | ({"tz": job.zone} if job.has_zone else {})


def assert_right_prices(job, dataset, split, readings, joined):
    """Check the prices of each window, whose rows are told by their readings. Return the last input row of each."""
    arrays, features = dataset.arrays(split), dataset.manifest["columns"]["features"]
    keys, place_of = list(readings), {cell: place for place, cell in enumerate(readings.values())}
    firsts = [place_of[cell] for cell in arrays["x"][:, 0, features.index("a")]]
    if job.is_known:
        found = np.concatenate([arrays["x_mark"], arrays["y_mark"]], axis=1)[:, :, -1]
    else:
        found = arrays["x"][:, :, features.index("price")]
    needed = {first + row for first in firsts for row in range(found.shape[1])}
    prices = {place: expected_for(job, joined, *keys[place]) for place in needed}
    np.testing.assert_allclose(found, [[prices[first + row] for row in range(found.shape[1])] for first in firsts])
    return [keys[first + STEPS_OF_A_WINDOW - 1] for first in firsts]


def as_they_stood(job, readings, joined, window):
    """Return both tables at the moment after a window's inputs. ``window`` holds the periods of its rows."""
    moment = window[STEPS_OF_A_WINDOW - 1].stop
    rows = window if job.is_known else window[:STEPS_OF_A_WINDOW]
    needed = {key for shop in job.shops or [None] for row in rows for key in sources_of(job, joined, shop, row)}
    there = {key: cell for key, cell in readings.items() if key[1].stop <= moment}
    if job.is_short:
        there = {key: cell for key, cell in there.items() if key[1] in window}
    if job.is_short and needed:
        return there, {key: cell for key, cell in joined.items() if key in needed}
    return there, {key: cell for key, cell in joined.items() if job.is_known or key[1].stop <= moment}


def merges_two_hours(job, readings):
    """Return whether the hour that the clocks repeat becomes one bin, since the input stamps both alike."""
    stamps = {(shop, *STAMPS[job.export.stamp](period).values()) for shop, period in readings}
    return job.is_binned and not job.has_zone and len(stamps) < len(readings)


def joins(job):
    readings, joined = tables_of(job)
    if job.step == "h" and merges_two_hours(job, readings):
        raise Refused("a bin of two hours has no one right price")
    with may_be_refused():
        dataset = seqcut.split(write_both(job, job.export, readings, joined), out="dataset", **options_of(job))
    assert_right_prices(job, dataset, "train", readings, joined)

    own = list(dict.fromkeys(period for _, period in readings))
    length = STEPS_OF_A_WINDOW + PREDICTED
    window = own[job.seed % (len(own) - length) :][:length]
    path = write_both(job, job.later_export, *as_they_stood(job, readings, joined, window))
    with may_be_refused(), captured() as remarks:
        served = dataset.apply(path, last=True)
    if not job.has_zone and any(remark.label == "warning" and "UTC" in remark.message for remark in remarks):
        raise Refused("without a zone, times in UTC cannot be put on the dataset's clock")
    last_rows = assert_right_prices(job, served, "test", readings, joined)
    assert last_rows == [(shop, window[STEPS_OF_A_WINDOW - 1]) for shop in job.shops or [None]]


test_joins = law(joins, jobs())
