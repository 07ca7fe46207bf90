"""Writing to the terminal. Text from the data is never markup, and its control characters are made visible."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import typer

from seqcut.files import streams
from seqcut.messages import notices
from seqcut.messages.errors import refusing_os_errors
from seqcut.messages.wording import visible

_COLOURS = {"error": "red", "hint": "cyan", "warning": "yellow", "notice": "blue"}
_PROGRESS_AFTER_SECONDS = 0.5


def styled(text: str, stream: TextIO, colour: str | None = None) -> str:
    """Bold, and perhaps coloured, if the stream is a terminal that wants it."""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if coloured:
        return typer.style(text, fg=colour, bold=True)
    return text


def say(text: str) -> None:
    """Print a line to stderr, even if nobody is listening there."""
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
            if not isinstance(error, BrokenPipeError):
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
    """Return rows as aligned columns. Those whose numbers are in ``right`` keep to the right."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join((str.rjust if i in right else str.ljust)(cell, widths[i]) for i, cell in enumerate(row)).rstrip()
        for row in cells
    ]
    return "\n".join([styled(lines[0], stream) if header else lines[0], *lines[1:]])


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            labelled(getattr(record, "label", "warning"), message)


class _Bar:
    """Appears only once the work has proved long, so that short jobs neither flicker nor load rich."""

    def __init__(self) -> None:
        self._since, self._stage = time.monotonic(), ""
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
            self._stage, self._task = stage, self._progress.add_task(stage, total=total)
        self._progress.update(self._task, completed=done)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


@contextmanager
def reporting(quiet: bool = False) -> Iterator[None]:
    """Show the library's notices and, on a terminal, its progress."""
    handler, bar = _Notices(), _Bar()
    notices.log.addHandler(handler)
    token = notices.listener.set(bar if sys.stderr.isatty() and not quiet else None)
    try:
        yield
    finally:
        bar.close()
        notices.listener.reset(token)
        notices.log.removeHandler(handler)
