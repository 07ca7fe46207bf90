"""The signatures that type checkers and editors see for the calls that take the flags of ``split``."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

if TYPE_CHECKING:
    from seqcut.options.split import Bundles, Execution, Options

    @dataclass
    class _Flags(Options, Execution, Bundles):
        """The options, and their other spellings."""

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
        """``seqcut.split``."""

        inputs: Any

    @dataclass
    class FoldsKeywords(SplitKeywords):
        """``seqcut.folds``."""

        k: int

    @dataclass
    class InspectKeywords(_Flags):
        """``seqcut.inspect``."""

        path: Any

else:
    SplitKeywords = FoldsKeywords = InspectKeywords = object


def taking(signature: Callable[Parameters, object]) -> Callable[[Callable[..., Result]], Callable[Parameters, Result]]:
    """Give a function the parameters of one of these classes. At run time it changes nothing."""
    return lambda function: function
