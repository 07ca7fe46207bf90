"""Several charts as one picture, for ``--plot`` and for notebooks. vl-convert draws it, and needs no browser."""

import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from seqcut.charts.look import CONFIG, Chart, Spec, wrapped
from seqcut.messages.errors import UsageError
from seqcut.store.output_file import Kind, OutputFile

_WIDTH, _AXIS_WIDTH, _TITLE_LETTER_WIDTH = 900, 65, 7.5  # in pixels
_PNG_SCALE = 1.5
_PNG_HEADER_BYTES = 33


class Picture:
    """What ``ds.plot`` returns: some rows of charts. A notebook shows it."""

    def __init__(self, rows: Sequence[Sequence[Chart]], kind: Kind, dataset: str) -> None:
        """``kind`` and the ``dataset``'s fingerprint say which existing file the picture may replace."""
        self._rows, self._kind, self._dataset = rows, kind, dataset

    @property
    def spec(self) -> Spec:
        """The picture as a Vega-Lite description with its data, which ``altair.Chart.from_dict`` takes."""
        spec = {
            "config": CONFIG,
            "params": [{"name": "room", "value": _WIDTH}, {"name": "window", "value": 0}],
            "vconcat": [{"hconcat": [_panel(chart, len(row)) for chart in row]} for row in self._rows],
            "resolve": {
                "scale": dict.fromkeys(("stroke", "strokeDash", "fill", "fillOpacity", "color"), "independent")
            },
        }
        return msgspec.json.decode(msgspec.json.encode(spec))  # JSON has null in place of NaN.

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write the picture to ``path``, as PNG, SVG or PDF.

        An existing file is replaced only if it is a picture of this dataset, or with ``force=True``.
        """
        output = picture_file(os.fspath(path), self._kind, self._dataset, force)
        output.write(_FORMATS[_extension(output.path)](self.spec, output.mark.encode()))

    def _repr_png_(self) -> bytes:
        import vl_convert

        return vl_convert.vegalite_to_png(self.spec)


def _panel(chart: Chart, side_by_side: int) -> Spec:
    width = _WIDTH // side_by_side - _AXIS_WIDTH
    title = wrapped(chart.title, int(width / _TITLE_LETTER_WIDTH))
    return chart.spec | {"title": {"text": title}, "width": width, "data": {"values": chart.data}}


def picture_file(path: str, kind: Kind, dataset: str | None, force: bool) -> OutputFile:
    """Return the file to save a picture in, after checking its extension and that it may be written.

    ``dataset`` is the fingerprint of the dataset, or None if that is not known yet.
    """
    if _extension(path) not in _FORMATS:
        raise UsageError(f"--plot cannot write {path}", "end its name with .png, .svg or .pdf")
    output = OutputFile(path, kind, dataset, force)
    output.check()
    return output


def _extension(path: str) -> str:
    return Path(path).suffix[1:].lower()


def _png(spec: Spec, mark: bytes) -> bytes:
    """Return the picture with the ``mark`` in a chunk of text, which follows the header."""
    import vl_convert

    image, chunk = vl_convert.vegalite_to_png(spec, scale=_PNG_SCALE), b"tEXtSoftware\0" + mark
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return image[:_PNG_HEADER_BYTES] + framed + image[_PNG_HEADER_BYTES:]


def _svg(spec: Spec, mark: bytes) -> bytes:
    import vl_convert

    return b"<!-- " + mark + b" -->\n" + vl_convert.vegalite_to_svg(spec).encode()


def _pdf(spec: Spec, mark: bytes) -> bytes:
    """Return the picture with the ``mark`` in a comment. It follows the table of offsets, and so moves nothing."""
    import vl_convert

    body, keyword, end = vl_convert.vegalite_to_pdf(spec).rpartition(b"startxref")
    return body + b"% " + mark + b"\n" + keyword + end


_FORMATS: dict[str, Any] = {"png": _png, "svg": _svg, "pdf": _pdf}
