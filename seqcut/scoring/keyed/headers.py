"""A file to which ``inverse`` has appended night after night, and whose header changes, as when bands are added."""

import re
from dataclasses import replace

from seqcut.ingest.formats.sources import Source

_END_OF_A_HEADER = re.compile(rb"cutoff,time,column,[^\r\n]*")
_BLOCK_BYTES = 1 << 24


def parts_by_header(source: Source) -> list[Source]:
    """Return the file as it is if all its headers are alike, or else a source for each stretch under one header."""
    if source.typed or source.kind in ("zip", "spreadsheet") or len(_distinct_headers(source)) < 2:
        return [source]
    text, header = b"".join(source.blocks(_BLOCK_BYTES)), b""
    starts: list[int] = []
    for match in _END_OF_A_HEADER.finditer(text):
        if match[0] != header:
            starts.append(text.rfind(b"\n", 0, match.start()) + 1 if starts else 0)
            header = match[0]
    parts = []
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=True):
        line = text.count(b"\n", 0, start) + 1
        name = f"{source.name} from line {line:,} on" if start else source.name
        parts.append(
            replace(source, name=name, kind="text", text=text[start:stop], sep=",", size=stop - start, shared=False)
        )
    return parts


def _distinct_headers(source: Source) -> set[bytes]:
    found, rest = set[bytes](), b""
    for block in source.blocks(_BLOCK_BYTES):
        lines, _, rest = (rest + block).rpartition(b"\n")
        found.update(_END_OF_A_HEADER.findall(lines))
    return found
