"""The kinds of file that are converted whole before they are read. To add one, give it a line in ``_KINDS``."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from seqcut.core.table_options import Reading
from seqcut.core.wording import quote
from seqcut.prepare.read import foreign
from seqcut.prepare.read.separator import ONE_COLUMN
from seqcut.prepare.read.sources import Source
from seqcut.prepare.read.text import CHUNK_BYTES, Text

Convert = Callable[[Source, Reading], Source]


def converted(source: Source, options: Reading) -> Source:
    """Return the source as text or as an Arrow table. A format that seqcut does not read is refused."""
    convert = _converter(source)
    return convert(source, options) if convert else source


def is_converted(source: Source) -> bool:
    """Return whether a source is of such a kind, and so is held whole."""
    return _converter(source) is not None


def _converter(source: Source) -> Convert | None:
    if source.typed:
        return None
    if _is_workbook(source):
        return _sheet
    start = foreign.start_of(source)
    convert = next((convert for pattern, convert in _KINDS if re.search(pattern, start)), None)
    if convert is None:
        foreign.refuse_if_foreign(source, start)
    return convert


def _members(source: Source) -> list[str]:
    """Return the names of the files in a zip archive, or nothing if the source is none."""
    if source.kind == "zip":
        import zipfile

        with source.raw() as file, suppress(zipfile.BadZipFile):
            return zipfile.ZipFile(file).namelist()
    return []


def _is_workbook(source: Source) -> bool:
    return source.kind == "spreadsheet" or bool(
        {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(_members(source))
    )


def _sheet(source: Source, options: Reading) -> Source:
    from seqcut.prepare.read import workbooks

    with source.raw() as file:
        sheet, text, width = workbooks.as_csv(file, source.name, options)
    name = f"{source.name}, sheet {quote(sheet)}"
    return replace(source, name=name, kind="workbook", text=text, sep="," if width > 1 else ONE_COLUMN, shared=False)


def _monash(source: Source, options: Reading) -> Source:
    from seqcut.prepare.read import tsf

    table, lines = tsf.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    ids = tuple(table.column_names[:1])
    return replace(source, kind="tsf", frame=table, lines=lines, shared=False, ids=ids, features=("value",))


# Each kind is told by a pattern that is found among its first bytes.
_KINDS: tuple[tuple[bytes, Convert], ...] = ((rb"(?im)^@attribute [^\n]*\n(?s:.*)^@data\s*\n[^\n:,]*:", _monash),)
