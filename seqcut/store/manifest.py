"""The manifest as typed values. docs/format.md describes its JSON."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from seqcut.core.options import Options

if TYPE_CHECKING:
    from seqcut.core.axis import Axis

FORMAT_VERSION = 4  # the newest; a dataset has the oldest that serves

Json = dict[str, Any]
_Record = TypeVar("_Record")


class Entry(NamedTuple):
    """One file of a dataset."""

    path: str
    bytes: int
    sha256: str
    crc32: int
    windows: int = 0  # of a shard


class SourceEntry(NamedTuple):
    """One file that the dataset was made from."""

    name: str
    bytes: int
    sha256: str
    role: str | None = None  # labels or scaler
    joined: bool = False
    from_path: list[str] | None = None  # what --from-path makes of it
    piece_bytes: int | None = None  # where ``sha256`` is that of the digests of pieces of this size


class Applied(NamedTuple):
    """What ``apply`` was asked."""

    dataset: str  # its checksum
    last: bool
    since: str | None = None
    at: str | None = None

    @property
    def forecasts(self) -> bool:
        """Whether each series has one window, which goes on beyond what is known."""
        return self.last or self.at is not None


class Spec(NamedTuple):
    """The type and shape of one window of an array."""

    dtype: str
    shape: list[int]


class Parted(NamedTuple):
    """How the rows are divided by ``--part-size``."""

    rows: int  # in each part but the last
    arrays: dict[str, Spec]  # those that are stored in parts; each shape is that of the whole


class ColumnNames(NamedTuple):
    """The columns of each role."""

    time: str | list[str] | None
    features: list[str]
    targets: list[str]
    marks: list[str]
    static: list[str]
    labels: list[str]
    left_out: dict[str, str]


class Lost(NamedTuple):
    """Windows at stride 1 that a split does not have, by cause."""

    gap: int
    missing: int
    not_yet_known: int | None = None  # under --as-of or --delay

    @property
    def total(self) -> int:
        """All that are lost."""
        return self.gap + self.missing + (self.not_yet_known or 0)


class Epoch(NamedTuple):
    """One epoch that was counted, and perhaps written."""

    offset: int
    windows: int
    batches: int
    dropped: int
    shards: list[Entry]


class Split(NamedTuple):
    """Train, val or test."""

    rows: int
    first: str
    last: str
    possible_windows: int
    lost_windows: Lost
    fewest_windows: int
    epochs: list[Epoch]
    series: int | None = None  # that have a window in it
    classes: dict[str, int] | None = None  # the windows of its first epoch, by label
    unforecast_rows: int | None = None  # that no window forecasts


class TableFacts(NamedTuple):
    """What ``recut`` has to know of a table, beyond its arrays."""

    gaps: Json
    unfilled: dict[str, int]
    fingerprint: str | None
    shortest_run: int = 1
    format: int = 1  # the oldest whose readers take its rows rightly


class Facts(NamedTuple):
    """What preparing the rows found out."""

    columns: ColumnNames
    time: Json
    cleaning: dict[str, int]
    missing: dict[str, int]
    forecast: bool
    ids: list[str]
    integer_label: bool
    classes: list[str] | None
    vocabularies: dict[str, list[str]]
    fill_values: Json | None
    # Release 0.2.0 wrote none of these.
    table: TableFacts | None = None
    spelling: Json | None = None
    trained: Json | None = None
    holidays: dict[str, list[int]] | None = None
    label_values: list[int] | None = None


def _plain(value: Any) -> Any:
    """Return a value as JSON. A field that has a default is left out while it holds that default."""
    if hasattr(value, "_fields"):
        defaults = value._field_defaults
        return {k: _plain(v) for k, v in value._asdict().items() if k not in defaults or v != defaults[k]}
    if isinstance(value, list) and value and hasattr(value[0], "_fields"):
        return list(map(_plain, value))
    return value


def _typed(record: type[_Record], saved: Json, **parts: Any) -> _Record:
    names = record._fields  # type: ignore[attr-defined]
    return record(**{name: saved[name] for name in names if name in saved} | parts)


def _facts(saved: Json) -> Facts:
    table = _typed(TableFacts, saved["table"]) if "table" in saved else None
    return _typed(Facts, saved, columns=_typed(ColumnNames, saved["columns"]), table=table)


def checksum(content: Json) -> str:
    """Return the hash of all keys but ``checksum`` itself."""
    content = {key: value for key, value in content.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@dataclass(frozen=True)
class Manifest:
    """All that is known of a dataset without opening its other files."""

    seqcut_version: str
    sources: list[SourceEntry]
    options: Options
    requested: Json
    applied: Applied | None
    arrays: dict[str, Spec]
    facts: Facts
    files: list[Entry]
    splits: dict[str, Split]
    asked: Json | None = None  # those options that were given and whose defaults depend on others
    parent: Json | None = None  # the dataset that it was recut from, or made like
    parts: Parted | None = None
    estimated_bytes: int | None = None  # of a dry run
    saved: Json | None = field(default=None, repr=False)  # as it was read, with any keys that are not known here
    edited: bool = False  # its checksum is wrong

    @classmethod
    def from_json(cls, saved: Json, edited: bool) -> Self:
        def split(about: Json) -> Split:
            epochs = [_typed(Epoch, e, shards=[_typed(Entry, s) for s in e["shards"]]) for e in about["epochs"]]
            return _typed(Split, about, lost_windows=_typed(Lost, about["lost_windows"]), epochs=epochs)

        def specs(arrays: Json) -> dict[str, Spec]:
            return {name: _typed(Spec, spec) for name, spec in arrays.items()}

        return cls(
            seqcut_version=saved["seqcut_version"],
            sources=[_typed(SourceEntry, source) for source in saved["sources"]],
            options=Options.from_json(saved["options"]),
            requested=saved["requested"],
            applied=saved["applied"] and _typed(Applied, saved["applied"]),
            arrays=specs(saved["arrays"]),
            facts=_facts(saved),
            asked=saved.get("asked"),
            parent=saved.get("parent"),
            files=[_typed(Entry, entry) for entry in saved["files"]],
            splits={name: split(about) for name, about in saved["splits"].items()},
            parts=Parted(saved["parts"]["rows"], specs(saved["parts"]["arrays"])) if "parts" in saved else None,
            saved=saved,
            edited=edited,
        )

    @cached_property
    def json(self) -> Json:
        """What ``manifest.json`` holds."""
        if self.saved:
            return self.saved
        of_the_table = self.facts.table.format if self.facts.table else 1
        content = {
            "format": "seqcut",
            "format_version": max(self.options.format_version, self.axis.format_version, of_the_table),
            "seqcut_version": self.seqcut_version,
            "sources": _plain(self.sources),
            "options": self.options.to_json(),
            "requested": self.requested,
            "applied": _plain(self.applied),
            "arrays": {name: _plain(spec) for name, spec in self.arrays.items()},
            **_plain(self.facts),
            "files": _plain(self.files),
            "splits": {name: _plain(split) for name, split in self.splits.items()},
        }
        if self.asked is not None:
            content["asked"] = self.asked
        if self.parent:
            content["parent"] = self.parent
        if self.parts:
            content["parts"] = {"rows": self.parts.rows, "arrays": {n: _plain(s) for n, s in self.parts.arrays.items()}}
        if self.dry_run:
            content |= {"dry_run": True, "estimated_bytes": self.estimated_bytes}
        return content | {"checksum": checksum(content)}

    @property
    def checksum(self) -> str:
        return self.json["checksum"]

    @property
    def requested_options(self) -> Options:
        """The options as they were before the data resolved any, such as the default features."""
        return Options.from_json(self.options.to_json(whole=True) | self.requested)

    @property
    def dry_run(self) -> bool:
        return self.estimated_bytes is not None

    @property
    def columns(self) -> ColumnNames:
        return self.facts.columns

    @property
    def ids(self) -> list[str]:
        return self.facts.ids

    @cached_property
    def axis(self) -> "Axis":
        # It needs NumPy, which finding a dataset up to date does not.
        from seqcut.core.axis import Axis

        return Axis.from_json(self.facts.time)

    def epochs(self) -> Iterator[tuple[str, int, Epoch]]:
        """Yield each counted epoch, with its split and its number."""
        for name, split in self.splits.items():
            for number, epoch in enumerate(split.epochs):
                yield name, number, epoch

    def entries(self) -> list[Entry]:
        """Return every file that the dataset holds, other than the manifest."""
        return self.files + [shard for _, _, epoch in self.epochs() for shard in epoch.shards]

    def array_columns(self) -> dict[str, list[str]]:
        """Return the names of the columns of each array that has columns."""
        specs = (spec for name, spec in self.options.arrays.items() if name in self.arrays)
        return {spec.name: getattr(self.columns, spec.columns) for spec in specs if spec.columns}
