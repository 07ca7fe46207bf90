"""Formats that seqcut does not read. Each is refused by its name, and never parsed as if it were CSV."""

import re
from contextlib import closing
from typing import NamedTuple

from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import base_name


class _Foreign(NamedTuple):
    name: str
    start: bytes  # a pattern for the first bytes of such a file
    reader: str  # Python that gives a DataFrame of the file at {}


_SPACE = rb"(?:\xef\xbb\xbf)?\s*"
_FORMATS = (
    _Foreign("an HDF5", rb"\x89HDF\r\n", "pandas.read_hdf({})"),
    _Foreign("a NetCDF", rb"CDF[\x01\x02\x05]", "xarray.open_dataset({}).to_dataframe()"),
    _Foreign("a Feather or Arrow IPC", rb"ARROW1\0|FEA1", "pandas.read_feather({})"),
    _Foreign("an ORC", rb"ORC[\x00-\x1f]", "pandas.read_orc({})"),
    _Foreign("an Avro", rb"Obj\x01", "polars.read_avro({}).to_pandas()"),
    _Foreign("an SQLite", rb"SQLite format 3\0", "pandas.read_sql('select * from TABLE', sqlite3.connect({}))"),
    _Foreign("a DuckDB", rb"(?s).{8}DUCK[\x40-\x7f]\0", "duckdb.connect({}).sql('select * from TABLE').df()"),
    _Foreign("a MATLAB", rb"MATLAB \d\.\d MAT-file", "pandas.DataFrame(scipy.io.loadmat({})['NAME'])"),
    _Foreign("a Stata", rb"<stata_dta>", "pandas.read_stata({})"),
    _Foreign("an SPSS", rb"\$FL[23]@", "pandas.read_spss({})"),
    _Foreign("a SAS", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "pandas.read_sas({})"),
    _Foreign("a pickle", rb"\x80[\x02-\x05]", ""),
    _Foreign("an R data", rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]", ""),
    _Foreign("a PDF", rb"%PDF-", ""),
    _Foreign("an HTML", _SPACE + rb"(?i:<!doctype html|<html[ >]|<table[ >])", "pandas.read_html({})[0]"),
    _Foreign("an XML", _SPACE + rb"<\?xml ", "pandas.read_xml({})"),
    _Foreign(
        "an ARFF", _SPACE + rb"(?:%[^\n]*\n\s*)*+(?i:@relation)\s", "pandas.DataFrame(scipy.io.arff.loadarff({})[0])"
    ),
    _Foreign(
        "a JSON",
        _SPACE + rb"""(?:\{\s*"[^"\n]*"\s*:|\[\s*[\[{]|\[[^\]\n]*,[^\[]*\]\s*$)""",
        "pandas.json_normalize(json.load(open({})))",
    ),
)


def start_of(source: Source) -> bytes:
    """Return the first bytes of a file, unpacked if it is compressed."""
    with closing(source.blocks(1 << 16)) as blocks:
        return next(blocks, b"")


def refusal(source: Source, name: str, reader: str) -> SeqcutError:
    """Return the refusal of a file that is of the format ``name``, which this line of Python can read."""
    hint = "export the table as CSV or Parquet"
    if reader:
        frame = reader.format(repr(base_name(source.name)))
        hint = f"in Python, call seqcut.split({frame}, steps=24, out='data.seqcut'), or save that frame as Parquet"
    return SeqcutError(f"{source.name} is {name} file, which seqcut does not read", hint)


def refuse_if_foreign(source: Source, start: bytes) -> None:
    """Refuse a file whose first bytes show one of these formats."""
    for name, pattern, reader in _FORMATS:
        if re.match(pattern, start):
            raise refusal(source, name, reader)
