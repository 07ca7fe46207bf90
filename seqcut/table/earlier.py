"""What an earlier dataset tells of how to read a table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seqcut.read.value import Spelling
from seqcut.table.roles import Roles
from seqcut.time.axis import Axis


class Precedent(NamedTuple):
    """What an earlier dataset settles about reading a table. What it leaves as None is worked out from the table."""

    roles: Roles | None = None
    axis: Axis | None = None
    ids: Sequence[str] = ()
    spelling: Spelling | None = None
    ranges: Mapping[str, Sequence[float]] | None = None


class TrainedTimes(NamedTuple):
    """The first and last time at which each series was trained or fitted on. A list of one time serves all series."""

    first: list[int]
    last: list[int]  # It lies before the first where a series had no training row.
