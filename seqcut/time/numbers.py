"""Times that are written as numbers: epoch times, spreadsheet serials, counters, and dates such as 20210309."""

import numpy as np

from seqcut.arrays import Array
from seqcut.time import dates
from seqcut.time.step import COUNT, DAY, HOUR, MINUTE, SECOND

# For each unit of epoch time: the smallest typical value that suggests the unit, and its length in microseconds.
EPOCHS = {
    "epoch-s": (1e8, SECOND),
    "epoch-ms": (1e11, 1000),
    "epoch-us": (1e14, 1),
    "epoch-ns": (1e17, 1e-3),
}
COMPACT = "YYYYMMDDHHMMSS"
_EXCEL_1970 = 25569  # the spreadsheet serial number of 1 January 1970


def from_numbers(numbers: Array, meaning: str) -> tuple[Array, Array]:
    """Return the numbers as times in microseconds, and a mask of the valid ones.

    ``meaning`` is "counter", "excel", a key of ``EPOCHS``, or a compact form such as YYYYMMDD.
    """
    if COMPACT.startswith(meaning):
        digits = len(meaning)
        good = (numbers >= 1.5 * 10 ** (digits - 1)) & (numbers < 2.5 * 10 ** (digits - 1)) & (numbers % 1 == 0)
        full = np.where(good, numbers, 0).astype(np.int64) * 10 ** (14 - digits) + (digits == 6) * 10**6
        day, month, hour, minute, second = (full // 10**power % 100 for power in (6, 8, 4, 2, 0))
        midnight, exists = dates.calendar_days(full // 10**10, month, day)
        time = hour * HOUR + minute * MINUTE + second * SECOND
        return midnight + time, good & exists & (time <= DAY) & (minute < 60) & (second < 60)
    with np.errstate(over="ignore"):
        if meaning == "excel":
            time = np.round((numbers - _EXCEL_1970) * 86400) * SECOND
        else:
            time = np.round(numbers * (COUNT if meaning == "counter" else EPOCHS[meaning][1]))
    good = np.abs(time) < 2.5e17  # the year 9892
    return np.where(good, time, 0).astype(np.int64), good
