"""The kinds of file that are not read as they lie. To add one, give it a line in ``_CONVERTERS``."""

import re
from contextlib import closing, suppress
from dataclasses import replace

from seqcut.core.table_options import Reading
from seqcut.core.wording import quote
from seqcut.prepare.read.separator import ONE_COLUMN
from seqcut.prepare.read.sources import Source
from seqcut.prepare.read.text import CHUNK_BYTES, Text


def converted(source: Source, options: Reading) -> Source:
    """The source as text or as an Arrow table."""
    return next((convert(source, options) for test, convert in _CONVERTERS if test(source)), source)


def is_converted(source: Source) -> bool:
    """Whether it is of such a kind, and so is held whole."""
    return any(test(source) for test, _ in _CONVERTERS)


def _is_workbook(source: Source) -> bool:
    if source.kind != "zip":
        return source.kind == "spreadsheet"
    import zipfile

    with source.raw() as file, suppress(zipfile.BadZipFile):
        return bool({"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(zipfile.ZipFile(file).namelist()))
    return False


def _sheet(source: Source, options: Reading) -> Source:
    from seqcut.prepare.read import workbooks

    with source.raw() as file:
        sheet, text, width = workbooks.as_csv(file, source.name, options.sheet)
    name = f"{source.name}, sheet {quote(sheet)}"
    return replace(source, name=name, kind="workbook", text=text, sep="," if width > 1 else ONE_COLUMN, shared=False)


def _is_tsf(source: Source) -> bool:
    if source.typed or (source.shared and not re.search(r"(?i)\.tsf(\.\w+)?$|\.zip$", source.path)):
        return False
    with closing(source.blocks(1 << 16)) as blocks:
        return bool(re.search(rb"(?im)^@attribute [^\n]*\n(?s:.*)^@data\s*\n[^\n]*:", next(blocks, b"")))


def _series(source: Source, options: Reading) -> Source:
    from seqcut.prepare.read import tsf

    table, lines = tsf.as_table(Text(source, options.encoding).chunks(0, CHUNK_BYTES), source.name)
    return replace(source, kind="tsf", frame=table, lines=lines, shared=False)


_CONVERTERS = ((_is_workbook, _sheet), (_is_tsf, _series))
