"""Formats that seqcut does not read. Each is refused with a message that names it, and never parsed as CSV."""

import re
from typing import NamedTuple

from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import base_name


class _ForeignFormat(NamedTuple):
    """A format that seqcut recognises only in order to refuse it."""

    name: str  # with its article, as a message has it
    start: bytes  # a pattern for the first bytes of such a file
    reader: str  # a Python expression that loads the file at {} as a DataFrame; empty if there is none


_LEADING_SPACE = rb"(?:\xef\xbb\xbf)?\s*"
_FORMATS = (
    _ForeignFormat("an HDF5", rb"\x89HDF\r\n", "pandas.read_hdf({})"),
    _ForeignFormat("a NetCDF", rb"CDF[\x01\x02\x05]", "xarray.open_dataset({}).to_dataframe()"),
    _ForeignFormat("a Feather or Arrow IPC", rb"ARROW1\0|FEA1", "pandas.read_feather({})"),
    _ForeignFormat("an ORC", rb"ORC[\x00-\x1f]", "pandas.read_orc({})"),
    _ForeignFormat("an Avro", rb"Obj\x01", "polars.read_avro({}).to_pandas()"),
    _ForeignFormat("an SQLite", rb"SQLite format 3\0", "pandas.read_sql('select * from TABLE', sqlite3.connect({}))"),
    _ForeignFormat("a DuckDB", rb"(?s).{8}DUCK[\x40-\x7f]\0", "duckdb.connect({}).sql('select * from TABLE').df()"),
    _ForeignFormat("a MATLAB", rb"MATLAB \d\.\d MAT-file", "pandas.DataFrame(scipy.io.loadmat({})['NAME'])"),
    _ForeignFormat("a Stata", rb"<stata_dta>", "pandas.read_stata({})"),
    _ForeignFormat("an SPSS", rb"\$FL[23]@", "pandas.read_spss({})"),
    _ForeignFormat("a SAS", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "pandas.read_sas({})"),
    _ForeignFormat("a pickle", rb"\x80[\x02-\x05]", ""),
    _ForeignFormat("an R data", rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]", ""),
    _ForeignFormat("a PDF", rb"%PDF-", ""),
    _ForeignFormat("an HTML", _LEADING_SPACE + rb"(?i:<!doctype html|<html[ >]|<table[ >])", "pandas.read_html({})[0]"),
    _ForeignFormat("an XML", _LEADING_SPACE + rb"<\?xml ", "pandas.read_xml({})"),
    _ForeignFormat(
        "an ARFF",
        _LEADING_SPACE + rb"(?:%[^\n]*\n\s*)*+(?i:@relation)\s",
        "pandas.DataFrame(scipy.io.arff.loadarff({})[0])",
    ),
    _ForeignFormat(
        "a JSON",
        _LEADING_SPACE + rb"""(?:\{\s*"[^"\n]*"\s*:|\[\s*[\[{]|\[[^\]\n]*,[^\[]*\]\s*$)""",
        "pandas.json_normalize(json.load(open({})))",
    ),
)


def start_of(source: Source) -> bytes:
    """Return the first bytes of a file, unpacked if it is compressed."""
    return source.start(1 << 16)


def refusal(source: Source, name: str, reader: str) -> SeqcutError:
    """Return the error for a file in the format ``name``. Its hint shows ``reader``, Python that loads the file."""
    hint = "export the table as CSV or Parquet"
    if reader:
        frame = reader.format(repr(base_name(source.name)))
        hint = f"in Python, call seqcut.split({frame}, steps=24, out='data.seqcut'), or save that frame as Parquet"
    return SeqcutError(f"{source.name} is {name} file, which seqcut does not read", hint)


def refuse_if_foreign(source: Source, start: bytes) -> None:
    """Refuse a file whose first bytes, ``start``, show a format that seqcut does not read."""
    for name, pattern, reader in _FORMATS:
        if re.match(pattern, start):
            raise refusal(source, name, reader)
