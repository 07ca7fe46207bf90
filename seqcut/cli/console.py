"""Writing to the terminal. Text from the data is never markup, and its control characters are made visible."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import click

from seqcut.files import streams
from seqcut.messages import notices
from seqcut.messages.errors import refusing_os_errors
from seqcut.messages.wording import visible

_COLOURS = {"error": "red", "hint": "cyan", "warning": "yellow", "notice": "blue"}
_PROGRESS_AFTER_SECONDS = 0.5


def styled(text: str, stream: TextIO, colour: str | None = None) -> str:
    """Return the text in bold and in any ``colour``, or unchanged if the stream is no colour terminal."""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if coloured:
        return click.style(text, fg=colour, bold=True)
    return text


def say(text: str) -> None:
    """Print a line to stderr. It is no failure if stderr cannot be written to."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def labelled(label: str, text: object) -> None:
    """Print an error, a hint, a warning or a notice to stderr."""
    say(f"{styled(label + ':', sys.stderr, _COLOURS[label])} {visible(text)}")


def write(parts: Iterable[bytes]) -> None:
    """Write results to stdout. It is no failure if the reader closes the pipe early."""
    with refusing_os_errors("write to stdout", "check the disk that it is redirected to"):
        try:
            for part in parts:
                sys.stdout.buffer.write(part)
            sys.stdout.buffer.flush()
        except OSError as error:
            # Python flushes once more on exit, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not streams.is_closed_pipe(error):
                raise


def result(text: str) -> None:
    """Print a line to stdout."""
    write([text.encode(errors="surrogateescape") + b"\n"])


def written(path: str) -> None:
    """Print the path of a file that was written, unless its content went to stdout."""
    if not streams.leads_to(path, streams.STDOUT):
        result(path)


def result_json(value: Any) -> None:
    """Print a value to stdout as JSON."""
    result(json.dumps(value, indent=1, allow_nan=False))


def table(rows: Sequence[Sequence[object]], stream: TextIO, right: Sequence[int] = (), header: bool = True) -> str:
    """Return rows as aligned columns, styled for ``stream``. The column indices in ``right`` are right-aligned."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    justify = [str.rjust if place in right else str.ljust for place in range(len(widths))]
    lines = ["  ".join(justify[place](cell, widths[place]) for place, cell in enumerate(row)).rstrip() for row in cells]
    if header:
        lines[0] = styled(lines[0], stream)
    return "\n".join(lines)


class _NoticePrinter(logging.Handler):
    """Prints each distinct notice or warning of the library once."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._printed:
            self._printed.add(message)
            labelled(getattr(record, "label", "warning"), message)


class _ProgressBar:
    """A progress bar that appears only after a delay, so that short jobs neither flicker nor import rich."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._stage = ""
        self._progress: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if self._progress is None:
            if time.monotonic() - self._since < _PROGRESS_AFTER_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress

            self._progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._progress.start()
        if stage != self._stage:
            for task in self._progress.task_ids:
                self._progress.remove_task(task)
            self._stage = stage
            self._task = self._progress.add_task(stage, total=total)
        self._progress.update(self._task, completed=done)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


@contextmanager
def reporting(quiet: bool = False) -> Iterator[None]:
    """Print the library's notices while the block runs. On a terminal, also show progress unless ``quiet``."""
    handler = _NoticePrinter()
    bar = _ProgressBar()
    notices.log.addHandler(handler)
    token = notices.listener.set(bar if sys.stderr.isatty() and not quiet else None)
    try:
        yield
    finally:
        bar.close()
        notices.listener.reset(token)
        notices.log.removeHandler(handler)
