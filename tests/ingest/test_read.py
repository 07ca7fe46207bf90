"""A file as people really save it gives what the clean file gives."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import seqcut
from seqcut.ingest.parsing.fields import as_integers
from seqcut.ingest.parsing.numbers import Style
from tests.helpers import PLAIN, assert_same, hourly

FRAME = hourly(60).assign(b=lambda frame: (frame["b"] * 300 - 5000).round(1))
CLEAN = FRAME.to_csv(index=False)
HEAD, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def spelled(number, sep=",", **keywords):
    return FRAME.assign(a=FRAME["a"].map(number), b=FRAME["b"].map(number)).to_csv(index=False, sep=sep, **keywords)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": re.sub(r"(?m)^", "  ", CLEAN.replace(" ", "T").replace(",", "   ")),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": spelled("{:,}".format),
    "thousands points": spelled(lambda n: f"{n:,}".translate(str.maketrans(",.", ".,")), ";"),
    "thousands spaces": spelled(lambda n: f"{n:,}".translate(str.maketrans(",.", "\u202f,")), ";"),
    "thousands apostrophes": spelled(lambda n: f"{n:,}".replace(",", "'"), ";"),
    "exponents": spelled("{:+.8E}".format),
    "typographic minus": spelled(lambda n: str(n).replace("-", "−")),
    "accountants' minus": spelled(lambda n: f"({-n})" if n < 0 else n),
    "currency": spelled(lambda n: f"${n:,}"),
    "utf-8 bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "accented title": lines("Gewächshaus 4 in °C", HEAD, *ROWS),
    "title": lines("Site 4, hourly, raw", "", HEAD, *ROWS),
    "padded title": lines("Report,,", ",,", HEAD, *ROWS),
    "export details": lines("Station,Harbour", "Exported,2024-01-05", "Height,12", HEAD, *ROWS),
    "a small table above": lines("lat,lon,height", "52.5,13.4,38", "", HEAD, *ROWS),
    "long comment": lines(*["# a, b, c"] * 700, HEAD, *ROWS),
    "commented header": lines("# made by a script", "# " + HEAD, *ROWS),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": lines(HEAD, "UTC,degC,hPa", *ROWS),
    "dashes for units": lines(HEAD, ",-,-", *ROWS),
    "two rows of units": lines(HEAD, "TS,Deg C,mbar", ",Avg,Avg", *ROWS),
    "group names": lines("When,Sensors,", HEAD, *ROWS),
    "blank rows": lines(HEAD, "", *ROWS[:9], "", "  ", ",,", *ROWS[9:], ",,", ""),
    "comments among rows": lines(HEAD, *ROWS[:9], "# restarted", "#" + ROWS[9], *ROWS[9:]),
    "totals and a note": lines(HEAD, *ROWS, "", "Total,12,34", "Source: our own sensors"),
    "several totals": lines(HEAD, *ROWS, "Summe:,12,34", "Mittelwert,1,2"),
    "a caption with commas": lines(HEAD, *ROWS, "", "Hourly readings in Perth, Australia, 2021, raw"),
    "dos end of file": CLEAN + "\x1a",
    "units in words": lines(HEAD, "local time,Celsius,litres", *ROWS),
    "code fence": lines("```csv", HEAD, *ROWS, "```"),
    "joined files": lines(HEAD, *ROWS[:30], HEAD, *ROWS[30:]),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": lines(HEAD, *(row + "," for row in ROWS)),
    "trailing separators in the header": lines(HEAD + ",", *ROWS),
    "some trailing separators": lines(HEAD, *(row + "," * (i % 3) for i, row in enumerate(ROWS))),
    "saved index": FRAME.to_csv(),
    "row counter": FRAME.rename_axis("No").to_csv(),
    "newest first": lines(HEAD, *ROWS[::-1]),
    "resent rows": lines(HEAD, *ROWS, *ROWS[5:9]),
    "notes over several lines": FRAME.assign(note='first, "so"\nsecond').to_csv(index=False),
    "inch marks": lines(HEAD + ",part", *(row + ',5" pipe' for row in ROWS)),
    "empty column": FRAME.assign(spare=np.nan).to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(data=CLEAN),
    "parquet": FRAME.to_parquet(),
    "parquet with a time index": FRAME.set_index("time").to_parquet(),
}


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_reads_like_the_clean_one(cut, small_memory, form, in_pieces):
    expected = cut(CLEAN, **PLAIN).arrays()
    assert np.array_equal(expected["x"][:, 0], FRAME[["a", "b"]][:-2])
    if in_pieces:
        small_memory()
    dataset = cut(FORMS[form], **PLAIN)
    assert dataset.manifest["columns"]["features"] == ["a", "b"]
    assert_same(dataset.arrays(), expected)


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_index("time"), FRAME.set_index("time").rename_axis(None).to_period(), FRAME.astype(str)]
)
def test_a_dataframe_reads_like_its_csv(cut, frame):
    assert_same(seqcut.split(frame, out="frame", **PLAIN).arrays(), cut(CLEAN, **PLAIN).arrays())


def test_several_files_are_stacked_by_column_name(cut, saved, refusal):
    late = FRAME[30:][["b", "time", "a"]].rename(columns=str.upper)
    files = [saved(FRAME[:30]), saved(late.to_csv(index=False, sep=";", decimal=",", date_format="%d %b %Y %H:%M"))]
    assert_same(cut(files, **PLAIN).arrays(), cut(CLEAN, **PLAIN).arrays())
    assert 'short.csv has no column "b"' in refusal([files[0], saved(FRAME[["time", "a"]], "short.csv")], **PLAIN)


def test_what_was_left_out_is_counted(cut):
    text = lines("Report", HEAD, ",kg,kg", *ROWS[:9], "", "# note", "oops", *ROWS[9:], ROWS[0], "Total,1,2")
    assert cut(text, **PLAIN, skip_bad_rows=True).manifest["cleaning"] == {
        **dict.fromkeys(["title_lines", "units_rows", "blank_rows", "comment_lines", "totals_rows", "bad_rows"], 1),
        "identical_rows": 1,
        "out_of_order_rows": 1,
    }


@pytest.mark.parametrize(
    ("text", "features", "first"),
    [
        ("1.5,2\n2.5,3\n3.5,4\n", ["c0", "c1"], [1.5, 2]),
        ("1,5;2\n2,5;3\n3,5;4\n", ["c0", "c1"], [1.5, 2]),
        ("1.5 2\n2.5 3\n3.5 4\n", ["c0", "c1"], [1.5, 2]),
        ("1,5\n2,6\n3,7\n", ["c0", "c1"], [1, 5]),
        ("0,1\n5.5,2\n6,3\n7,4\n", ["0", "1"], [5.5, 2]),
        (",0,1\n0,5.5,2\n1,6,3\n2,7,4\n", ["0", "1"], [5.5, 2]),
        ("0\n0.5\n1.5\n2.5\n", ["0"], [0.5]),
        ("0\n1\n1\n", ["c0"], [0]),
        ("v\n1,5\n2,5\n3,5\n", ["v"], [1.5]),
        ("2021-01-01,5\n2021-01-02,6\n2021-01-03,7\n", ["c1"], [5]),
        ("date,101,102\n2021-01-01,5,1\n2021-01-02,6,1\n2021-01-03,7,1\n", ["101", "102"], [5, 1]),
        (",773,767\n2021-01-01,5,1\n2021-01-02,6,1\n2021-01-03,7,1\n", ["773", "767"], [5, 1]),
        ("My data\nv\n1.5\n2\n3\n", ["v"], [1.5]),
        ("date v\n2021-01-01 15\n2021-01-02 16\n2021-01-03 17\n", ["v"], [15]),
        ("v,v\n1,2\n3,4\n5,6\n", ["v", "v.1"], [1, 2]),
        ('"wind\nspeed",v\n1,2\n3,4\n5,6\n', ["wind\nspeed", "v"], [1, 2]),
        ("a, mean;b, mean\n1,5;2\n2,5;3\n3,5;4\n", ["a, mean", "b, mean"], [1.5, 2]),
        ("quarter,v\n1-01,5\n1-02,6\n1-03,7\n", ["v"], [5]),
        ("a;b\n1.234;1,5\n2.345;2\n3.456;3\n", ["a", "b"], [1234, 1.5]),
        ('a,b\n"1,234",1\n987,2\n5,3\n', ["a", "b"], [1234, 1]),
        ("tag,v\n#1,5\n#2,6\n#3,7\n", ["v"], [5]),
        ("no,v\n7,5\n3,6\n9,7\n", ["no", "v"], [7, 5]),
    ],
)
def test_headers_and_separators_of_small_files(cut, text, features, first):
    dataset = cut(text, **PLAIN)
    assert dataset.manifest["columns"]["features"] == features
    assert dataset.arrays()["x"][:, 0].tolist() == [first]


def test_an_empty_line_in_a_single_column_is_a_missing_cell(cut):
    dataset = cut("v\n1\n2\n3\n\n5\n6\n7\n\n\n", **PLAIN)
    assert dataset.arrays()["x"][..., 0].tolist() == [[1, 2], [5, 6]]


def test_flags_settle_what_the_file_does_not(cut, refusal):
    text = "a;b\n1.234;1\n2.345;2\n3.456;3\n"
    assert "--decimal . or --thousands ." in refusal(text, **PLAIN)
    assert cut(text, **PLAIN, decimal=".").arrays()["x"][0, 0, 0] == 1.234
    assert cut(text, **PLAIN, thousands=".").arrays()["x"][0, 0, 0] == 1234
    japanese = "気温:b\n1:1\n2:2\n3:3\n".encode("shift_jis")
    assert cut(japanese, **PLAIN, encoding="shift_jis", sep=":").manifest["columns"]["features"] == ["気温", "b"]
    years = cut("9,9\n2019,2020\n1,1\n2,2\n3,3\n", **PLAIN, skip_rows=1, header=True)
    assert years.manifest["columns"]["features"] == ["2019", "2020"]
    assert len(cut("0,1\n1,1\n2,2\n", **PLAIN, no_header=True).windows()) == 1


@pytest.mark.parametrize(
    ("early", "late", "value"), [("7", "1,5", 1.5), ("7", "1.5", 1.5), ("", "2.5", 2.5), ("7", "1.234,5", 1234.5)]
)
def test_a_column_may_show_its_style_only_after_many_rows(cut, early, late, value):
    dataset = cut(lines("a;b", *[f"1;{early}"] * 900, *[f"1;{late}"] * 5), **PLAIN, features="a,b", missing="drop")
    assert dataset.arrays()["y"][-1, 0].tolist() == [1, value]


def test_an_accent_far_down_a_file_is_read_in_the_given_encoding(cut, small_memory):
    small_memory()
    text = lines("v,site", *["1,a"] * 40_000, *["2,Zürich"] * 3).encode("cp1252")
    assert cut(text, **PLAIN, id="site", shards=False, encoding="cp1252").manifest["ids"] == ["Zürich", "a"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("rows", [3, 80_000])
def test_a_byte_that_is_not_of_the_encoding_is_named_by_its_line(refusal, small_memory, rows, end):
    small_memory()
    text = lines("v,site", *["1,a"] * rows, "2,Zürich", "3,a").replace("\n", end).encode("cp1252")
    assert f"line {rows + 2:,} is not utf-8 text" in refusal(text, **PLAIN)


def test_missing_markers_match_numbers_by_value(cut):
    text = lines("a;b", *(f"{cell};1,5" for cell in ["-999", "-999,0", "off, line", " NA", "#DIV/0!", "inf", *"1234"]))
    dataset = cut(text, **PLAIN, na=["-999", "off, line"])
    assert dataset.manifest["missing"] == {"a": 6}


def test_names_in_flags_ignore_case_and_may_hold_commas(cut, refusal):
    text = 'Wind ,"Rain, mm",t,T\n1,2,3,4\n1,2,3,4\n1,2,3,4\n'
    assert cut(text, **PLAIN, features="rain, mm, WIND,T").arrays()["x"][0, 0].tolist() == [2, 1, 4]
    assert 'did you mean "Wind"' in refusal(text, **PLAIN, features="Wnd")


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", ["is empty"]),
        ("\n \n", ["is empty"]),
        (HEAD, ["no rows"]),
        (HEAD + "\n\n", ["no rows"]),
        (np.random.RandomState(0).bytes(4000), ["binary"]),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), ["binary"]),
        (zipped(**{"[Content_Types].xml": "", "xl/workbook.xml": ""}), ["spreadsheet", "as CSV"]),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), ["spreadsheet"]),
        (zipped(one=CLEAN, two=CLEAN), ["holds 2 files"]),
        *[(FORMS[kind][:-30], ["truncated"]) for kind in ("gzip", "bz2", "xz", "zstd", "zip", "parquet")],
        (lines(HEAD, "", *ROWS[:40], ROWS[40] + ",9", *ROWS[41:]), ["line 43", "4 fields, not 3", "--skip-bad-rows"]),
        (lines(HEAD, *ROWS[:-1], ROWS[-1][:12]), ["line 61", "1 field, not 3"]),
        (lines(HEAD, *(row + ",5" for row in ROWS)), ["line 2", "4 fields, not 3"]),
        (lines("Title", HEAD, *ROWS[:50], "2021-03-03 02:00:00,1,ERR"), ["line 53", '"ERR"', '"b"', '--na "ERR"']),
        (lines(HEAD, "2021-02-28 23:00:00,ERR,1", *ROWS), ["line 2", '"ERR"']),
        (lines("a,b", *["1,ERR"] * 9, *["1,2"] * 90), ["line 2", '"ERR"']),
        (lines("1.5,ERR", *["1.5,2"] * 9), ["line 1", '"ERR"']),
        (lines("a,b", *["1,offline"] * 700, *(f"1,{n}" for n in range(300))), ["line 2", '"offline"']),
        (lines("v,note", '1,"two\nlines"', "2,x", "3,x", "oops,x"), ["line 6", '"oops"']),
        (lines("v,note", "1,x", '2,"open', "3,x", "4,x"), ["line 3", "quote is not closed"]),
        (lines(HEAD, "2021-02-28 23:00:00,ERR,1", "today,1,1", *ROWS), ["line 3", '"today"', "not a date"]),
        (lines(HEAD, *ROWS, ",1,1"), ["line 62", "not a date"]),
        (lines("name,city", "a,b", "c,d"), ["no numeric column"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_a_file_that_cannot_be_read_names_its_cause(refusal, saved, small_memory, content, expected, in_pieces):
    if in_pieces:
        small_memory()
    message = refusal(saved(content, "bad.csv"), **PLAIN)
    for part in ["bad.csv", *expected]:
        assert part in message


@pytest.mark.slow
def test_limits_are_refused(refusal):
    assert "longer than the limit" in refusal(b"v\n1\n" + b"7" * (20 << 20), **PLAIN)
    assert "100,001 columns" in refusal(lines(*[",".join("7" * 100_001)] * 3), **PLAIN)
    wide = pd.DataFrame(np.ones((3000, 200)))
    assert "one batch would take" in refusal(
        wide, steps=1500, mode="sliding", batch_size=2000, split="1", dtype="float64"
    )


@pytest.mark.slow
def test_a_wide_file_is_read(cut):
    values = np.random.RandomState(0).uniform(size=(5, 3000))
    dataset = cut(pd.DataFrame(values).add_prefix("sensor " * 60), **PLAIN)
    assert np.array_equal(dataset.arrays()["x"][:, 0], values[:3])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["price €", "°C", "Größe", "µg/m³"])
def test_a_byte_order_mark_outranks_the_flag_which_outranks_utf8(cut, name, encoding):
    text = lines(f"date,{name}", *(f"2024-05-0{day},1.5" for day in range(1, 9)))
    given = None if encoding == "utf-8" else "cp1252"
    assert cut(text.encode(encoding), **PLAIN, encoding=given).manifest["columns"]["features"] == [name]


@pytest.mark.parametrize("row", [0, 20, 59])
@pytest.mark.parametrize(
    "note", ["checked\nfan, 3, belts, 2", "see below\nNote: all well", 'a\n\n"b", 1, 2, 3\n', "x\n# y"]
)
def test_a_quoted_cell_may_span_lines(cut, row, note):
    frame = hourly(60).assign(note="none")
    frame.loc[row, "note"] = note
    dataset = cut(frame, **PLAIN, categorical="note")
    assert dataset.manifest["vocabularies"] == {"note": sorted([note.strip(), "none"])}
    assert len(dataset.windows()) == 58 and not dataset.manifest["cleaning"]


@pytest.mark.parametrize("notes", [{59: '"open'}, {57: '"open'}, {9: '"open', 10: '"shut"'}, {9: '"', 10: '"'}])
def test_a_quote_that_is_left_open_is_refused(refusal, notes):
    text = lines(f"{HEAD},note", *(f"{row},{notes.get(number, 'x')}" for number, row in enumerate(ROWS)))
    assert f"line {min(notes) + 2}: a quote is not closed" in refusal(text, **PLAIN)


@pytest.mark.parametrize("row", [1, 5999])
@pytest.mark.parametrize("sep", [",", ", ", ";", "  "])
@pytest.mark.parametrize("name", ['Big, "Red"', 'a; "b"', "two  spaces", "Leeds, North", "plain"])
def test_the_text_within_quotes_stays_as_it_is_wherever_it_first_occurs(cut, name, sep, row):
    cells = ["none"] * 6000
    cells[row] = '"' + name.replace('"', '""') + '"'
    text = lines(
        sep.join(["step", "a", "note"]), *(sep.join([str(n), str(n % 7), cell]) for n, cell in enumerate(cells))
    )
    dataset = cut(text, steps=2, split="1", categorical="note")
    assert dataset.manifest["vocabularies"] == {"note": sorted([name, "none"])}


def test_a_large_integer_keeps_its_digits_however_it_is_written():
    cells = pa.array(["9007199254740993.0", "1e16", "-9999999999999999", "7"])
    words = as_integers(cells, Style(), (), ()).words.to_pylist()
    assert words == ["9007199254740993", "10000000000000000", "-9999999999999999", "7"]


@pytest.mark.parametrize("units", ["-,-,on/off,compass", ",,switch,", "sensor,,,"])
def test_units_of_only_the_columns_of_words_are_left_out(cut, units):
    rows = [f"s,{number % 7},on,NE" for number in range(40)]
    assert (
        cut(lines("name,count,state,wind", units, *rows), **PLAIN, time="none").manifest["cleaning"]["units_rows"] == 1
    )


def test_a_first_row_that_lacks_its_number_is_no_row_of_units(cut):
    rows = [f"{number % 7},{colour}" for number, colour in enumerate(["red", "blue"] * 20)]
    dataset = cut(lines("amount,colour", ",red", *rows), mode="rows", categorical="colour", missing="mean", split="1")
    assert len(dataset.arrays("train")["x"]) == 41
