"""How the library speaks: notices go to the ``seqcut`` logger, progress to whoever listens."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

log = logging.getLogger("seqcut")

# Called with the stage, the work done and the total (None where it is unknown).
listener: ContextVar[Callable[[str, int, int | None], None] | None] = ContextVar("listener", default=None)


def notice(message: str) -> None:
    log.warning(message, extra={"label": "notice"})


def warn(message: str) -> None:
    log.warning(message, extra={"label": "warning"})


def progress(stage: str, done: int = 0, total: int | None = None) -> None:
    if tell := listener.get():
        tell(stage, done, total)
