"""The transform that gives each row its time marks, and the holidays that it saves."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import Advice, drop, use
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.table.rows import LongTable
from seqcut.time.calendar import Calendar
from seqcut.time.step import months

_YEARS_AHEAD = 2  # A recipe saves the holidays of this many years beyond the end of its table.


@dataclass(frozen=True)
class Marks(Transform):
    """Adds the calendar marks. It saves the holidays, since releases of the ``holidays`` package may change them."""

    kind = "marks"
    place: str | None  # the value of --holidays
    holidays: dict[str, list[int]]  # by year: the days since 1970 that --holidays marks

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self:
        if not options.holidays or staged.table.axis.clock.kind != "dates":
            return cls(None, {})
        old = earlier.find(cls)
        kept = old.holidays if old and old.place == options.holidays else {}
        return cls(options.holidays, _holidays_to_save(options.holidays, staged.table.rows) | kept)

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        table = staged.table
        if options.holidays and table.axis.clock.kind != "dates":
            raise SeqcutError(
                "--holidays needs dates, and the rows have none", use("name them with", "time"), drop("holidays")
            )
        days = _holidays_of(options.holidays, table.rows, self.holidays) if options.holidays else None
        return replace(staged, calendar=Calendar.of(table.axis, options, days))


def _years_of(rows: LongTable) -> range:
    """Return the years from the earliest row to the latest."""

    def ends(block: slice) -> list[int]:
        wall = rows.wall(block)
        return [int(wall.min()), int(wall.max())]

    years = 1970 + months(np.array(passes.total(ends, rows.narrow_blocks()))) // 12
    return range(years.min(), years.max() + 1)


def _holidays_to_save(place: str, rows: LongTable) -> dict[str, list[int]]:
    """Return the holidays of the rows' years and of the next few, by year. Years without any are left out."""
    years = _years_of(rows)
    by_year = {str(year): _holidays(place, year) for year in range(years.start, years.stop + _YEARS_AHEAD)}
    return {year: days for year, days in by_year.items() if days}


def _holidays_of(place: str, rows: LongTable, saved: Mapping[str, list[int]]) -> Array:
    """Return the holidays of the rows' years as days since 1970. Years that were ``saved`` are not looked up."""
    by_year = {year: saved.get(str(year)) or _holidays(place, year) for year in _years_of(rows)}
    if lacking := [year for year, days in by_year.items() if not days]:
        years = f"{lacking[0]} to {lacking[-1]}" if lacking[1:] else lacking[0]
        raise SeqcutError(
            f"no holidays of {quote(place)} are known for {years}",
            drop("holidays"),
            use("give the days in a table with", "join"),
        )
    return np.array([day for days in by_year.values() for day in days], np.int64)


@lru_cache(maxsize=1000)
def _holidays(place: str, year: int) -> list[int]:
    """Return the holidays of a place in one year, as days since 1970."""
    return np.array(sorted(_calendar(place, year)), "datetime64[D]").view(np.int64).tolist()


def _calendar(place: str, year: int) -> Any:
    """Return the ``holidays`` package's calendar of one year for a place such as US or DE-BY."""
    import holidays

    country, _, region = place.upper().partition("-")
    # The package looks a code up among all its names, and some of those, such as MAR for March, are plain constants.
    if callable(getattr(holidays, country, None)):
        with suppress(NotImplementedError):
            return holidays.country_holidays(country, subdiv=region or None, years=year)
    # Some regions have names, and not codes in capitals.
    regions = holidays.list_supported_countries().get(country) or []
    if named := next((name for name in regions if name.upper() == region), None):
        return holidays.country_holidays(country, subdiv=named, years=year)
    hint: Advice = use("give an ISO 3166 code of two letters, as in", holidays="US")
    if regions:
        hint = f"the regions of {country} are {listing(regions, 30)}"
    raise UsageError(f"no holidays are known for {quote(place)}", hint)
