"""The keyword arguments of the public calls, as type checkers and editors see them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

if TYPE_CHECKING:
    from seqcut.options.split import Bundles, Execution, Options

    @dataclass
    class _Flags(Options, Execution, Bundles):
        """The options of ``split``, together with their aliases and their opposites."""

        _: KW_ONLY
        seq_len: int | None = None
        pred_len: int | None = None
        no_reshuffle: bool | None = None
        no_jitter: bool | None = None
        no_header: bool | None = None
        no_shards: bool | None = None
        monthfirst: bool | None = None

    @dataclass
    class SplitKeywords(_Flags):
        """The parameters of ``seqcut.split``."""

        inputs: Any

    @dataclass
    class FoldsKeywords(SplitKeywords):
        """The parameters of ``seqcut.folds``."""

        k: int

    @dataclass
    class InspectKeywords(_Flags):
        """The parameters of ``seqcut.inspect``."""

        path: Any

else:
    SplitKeywords = FoldsKeywords = InspectKeywords = object


def taking(signature: Callable[Parameters, object]) -> Callable[[Callable[..., Result]], Callable[Parameters, Result]]:
    """Return a decorator that shows type checkers the parameters of ``signature`` as those of a function.

    At run time the decorator changes nothing.
    """
    return lambda function: function


class ReadingKeywords(TypedDict, total=False):
    """The keywords that say how predictions are to be read and added up."""

    season: int | None
    time_major: bool | None
    units: str | None
    quantiles: Sequence[float] | str | None
    samples: bool
    total: Sequence[str] | str | None
    cumulative: bool


class InverseKeywords(ReadingKeywords, total=False):
    """The flags of ``seqcut inverse``."""

    bands: Mapping[str, Any] | str | PathLike[str] | None


class ReportKeywords(InverseKeywords, total=False):
    """The flags that ``seqcut report`` and ``seqcut score`` share."""

    metrics: Sequence[str] | str | None
    scaled: bool
    by: Sequence[str] | str | None
    worst: int | None
    from_: Any
    actuals: Any
    join: Any
    duplicates: str | None
    na: Sequence[str] | str | None
    not_na: Sequence[str] | str | None
    rename: Sequence[str] | str | None
    encoding: str | None
    decimal: str | None
    thousands: str | None
    time_format: str | None
    tz: str | None
    weight_by: str | None
    against: str | None
    threshold: float | None


class ScoreKeywords(ReportKeywords, total=False):
    """The flags of ``seqcut score``."""

    fail_above: Mapping[str, float | str] | Sequence[str] | str | None
    fail_below: Mapping[str, float | str] | Sequence[str] | str | None
    plot: str | PathLike[str] | None
    force: bool
