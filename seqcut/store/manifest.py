"""The manifest as typed values, from which its checks and its JSON Schema follow. docs/format.md describes it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, Self, TypedDict, get_args

import msgspec
from msgspec import Meta, structs

from seqcut.files.hashes import HASH, OLD_FORMATS_HASH, new_hash
from seqcut.options.split import FLAGS, SAVED, Options
from seqcut.store.design import window_design
from seqcut.store.upgrade import is_old_format, upgraded
from seqcut.table.cell_facts import CellFacts
from seqcut.table.roles import Roles
from seqcut.windows.design import WindowDesign

if TYPE_CHECKING:
    from seqcut.time.axis import Axis

FORMAT_VERSION = 6
Json = dict[str, Any]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
DerivedName = Annotated[str, Meta(pattern="^(time|marks|(features|targets)(_mask)?)$")]
Digest = Annotated[str, Meta(pattern="^([0-9a-f]{32}){1,2}$")]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """A part of the manifest. A field that has a default is left out of the JSON while it holds that default."""


class Hashed(Record, frozen=True, kw_only=True):
    """A file that is identified by one of two kinds of hash."""

    xxh3_128: Digest | None = None
    sha256: Digest | None = None

    @property
    def hash_name(self) -> str:
        """The name of the hash function that the file was hashed with."""
        return OLD_FORMATS_HASH if self.sha256 else HASH

    @property
    def digest(self) -> str:
        """The file's hash, in hexadecimal."""
        return self.sha256 or self.xxh3_128 or ""


class Entry(Hashed, frozen=True):
    """One file of a dataset."""

    path: str
    bytes: Count
    windows: Count = 0  # how many windows the file holds, if it is a shard


class SourceEntry(Hashed, frozen=True):
    """One file that the dataset was made from."""

    name: str
    bytes: Count
    role: str | None = None  # "labels" for a label file
    joined: bool = False
    from_path: list[str] | None = None  # the values that --from-path takes from the file's path
    piece_bytes: Positive | None = None  # If set, pieces of this size were hashed, and then their digests.


class Applied(Record, frozen=True):
    """The arguments of the ``apply`` command that made this dataset."""

    dataset: Digest  # the checksum of the dataset whose recipe was applied
    last: bool
    since: str | None = None
    at: str | None = None

    @property
    def forecasts(self) -> bool:
        """Whether each series has just one window, whose forecast rows lie beyond the known data."""
        return self.last or self.at is not None


class Spec(Record, frozen=True):
    """The type and shape of one window of an array."""

    dtype: Annotated[str, Meta(pattern="^(float32|float64|int32|int64|bool)$")]
    shape: list[Positive]


class Parted(Record, frozen=True):
    """How the rows are divided by ``--part-size``."""

    rows: Positive  # in each part but the last
    arrays: dict[str, Spec]  # the arrays that are stored in parts, each with the shape of the whole array


class ColumnNames(Record, frozen=True):
    """The columns of each role."""

    time: str | list[str] | None
    features: list[str]
    targets: list[str]
    marks: list[str]
    static: list[str]
    labels: list[str]
    left_out: dict[str, str]


class Lost(Record, frozen=True):
    """How many windows at stride 1 a split has lost, by cause."""

    gap: Count
    missing: Count
    not_yet_known: Count | None = None  # under --as-of or --delay

    @property
    def total(self) -> int:
        """The number of windows lost for any cause."""
        return self.gap + self.missing + (self.not_yet_known or 0)


class Epoch(Record, frozen=True):
    """One epoch whose windows were counted, and its shards if any were written."""

    offset: Count
    windows: Count
    batches: Count
    dropped: Count
    shards: list[Entry]


class Split(Record, frozen=True):
    """The rows, windows and epochs of one split: train, val or test."""

    rows: Count
    first: str
    last: str
    possible_windows: Positive
    lost_windows: Lost
    fewest_windows: Positive
    epochs: Annotated[list[Epoch], Meta(min_length=1)]
    series: Count | None = None  # how many series have a window in the split
    classes: dict[str, Count] | None = None  # how many windows of the first epoch have each label
    unforecast_rows: Count | None = None  # how many rows no window forecasts


class TableFacts(Record, frozen=True):
    """What ``recut`` needs to know about the stored table, beyond its arrays."""

    gaps: Json
    unfilled: dict[str, Count]


class SavedStep(TypedDict):
    """The step of the time axis."""

    unit: Literal["instant", "wall", "business", "month", "half", "count"]
    size: Positive
    period: NotRequired[Annotated[float, Meta(gt=0)]]
    slack: NotRequired[Positive]
    closed: NotRequired[Positive]
    open_days: NotRequired[list[int]]
    days: NotRequired[Annotated[str, Meta(pattern="^([01]{7}|[0-9]{1,2},[0-9]{1,2})$")]]


class SavedAxis(TypedDict):
    """How times were written in the input, and the step between them."""

    kind: Literal["dates", "counter", "none"]
    zone: str | None
    order: Literal["dmy", "mdy", "ymd"] | None
    numbers: str | None
    step: SavedStep
    regular: bool
    origin: int | None
    anchor: NotRequired[Literal["first", "last"]]
    closes_at_midnight: NotRequired[bool]
    date_separator: NotRequired[str]


class LikeRecipe(Record, frozen=True):
    """The recipe that ``--like`` named. It is saved so that ``recut`` can fit again just as ``split`` did."""

    recipe: Json
    time: SavedAxis
    ids: list[str]
    scaler: Json
    scale_by: str
    refit: bool  # whether --refit was given
    # Whether this is the resulting dataset's recipe instead, since release 0.4.0 did not save the one that was named.
    stands_in: bool = False


class Parent(Record, frozen=True):
    """The dataset that this one was recut from, or that ``--like`` named."""

    dataset: Digest  # the parent's checksum
    how: Literal["recut", "like", "refit"]
    like: LikeRecipe | None = None  # Each recut passes this on to the new dataset.


class Facts(Record, frozen=True):
    """The facts that were learned while preparing the rows."""

    columns: ColumnNames
    time: SavedAxis
    cleaning: dict[str, Count]
    missing: dict[str, Count]
    forecast: bool
    ids: list[str]
    integer_label: bool
    classes: list[str] | None
    vocabularies: dict[str, list[str]]
    recipe: Json  # the roles of the columns, and the transforms in order
    table: TableFacts | None = None
    label_values: list[int] | None = None


def _option_type(name: str, annotation: Any) -> Any:
    """Return the type of an option's value, narrowed to its choices or its least value."""
    flag = FLAGS.get(name)
    if not flag:
        return annotation
    if flag.choices:
        kind: Any = Literal[flag.choices]
    elif flag.kind == "int":
        kind = Annotated[int, Meta(ge=flag.least)]
    else:
        return get_args(annotation)[1]
    return kind | None if getattr(Options, name) is None else kind


if TYPE_CHECKING:
    SavedOptions = Json
else:
    # The manifest's "options" also hold some facts that come from the data, not from the user.
    _DATA_FACTS = {"versioned": tuple[str, ...], "holes": bool, "lagged": tuple[str, ...]}
    _DATA_FACTS["anchor_period"] = NotRequired[Positive]
    SavedOptions = TypedDict("Options", {each.name: _option_type(each.name, each.type) for each in SAVED} | _DATA_FACTS)


class Content(Facts, frozen=True, kw_only=True):
    """The manifest of a seqcut dataset, without its checksum."""

    format: str
    format_version: Positive
    seqcut_version: str
    sources: Annotated[list[SourceEntry], Meta(min_length=1)]
    options: SavedOptions
    requested: Json
    asked: Json
    applied: Applied | None
    arrays: dict[str, Spec]
    files: list[Entry]
    splits: dict[Annotated[str, Meta(pattern="^(train|val|test)$")], Split]
    parent: Parent | None = None
    parts: Parted | None = None
    derived: dict[DerivedName, Spec] = {}  # the arrays of rows/ that follow from the table, and so have no file


def schema() -> Json:
    """Return the JSON Schema of the manifest, which is published as ``manifest.schema.json``."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(Content)


def checksum(content: Json) -> str:
    """Return the hash of all keys but ``checksum`` itself."""
    content = {key: value for key, value in content.items() if key != "checksum"}
    digest = new_hash(OLD_FORMATS_HASH if is_old_format(content) else HASH)
    digest.update(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Manifest:
    """All that is known of a dataset without opening its other files."""

    seqcut_version: str
    sources: list[SourceEntry]
    options: Options  # with every column and default named
    design: WindowDesign
    requested: Json  # what was asked for, where that differs from ``options``
    asked: Json  # the options that the user gave, among those whose defaults depend on other options
    applied: Applied | None
    arrays: dict[str, Spec]
    facts: Facts
    files: list[Entry]
    splits: dict[str, Split]
    parent: Parent | None = None
    parts: Parted | None = None
    derived: dict[str, Spec] = field(default_factory=dict)
    estimated_bytes: int | None = None  # set only for a dry run
    saved: Json | None = field(default=None, repr=False)  # the JSON as it was read, including any unknown keys
    edited: bool = False  # whether the saved checksum differs from that of the content

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        """Return the manifest that JSON of any format holds. Malformed content raises ``msgspec.ValidationError``."""
        content = msgspec.convert(upgraded(saved), Content)
        common = {name: getattr(content, name) for name in _COMMON_FIELDS}
        edited = saved.get("checksum") != checksum(saved)
        options = Options.from_json(content.options)
        roles = msgspec.convert(content.recipe["roles"], Roles)
        data_facts = content.options
        cells = CellFacts(data_facts["versioned"], data_facts["holes"], data_facts.get("anchor_period", 0))
        design = window_design(options, roles, cells)
        return cls(**common, options=options, design=design, facts=content, saved=saved, edited=edited)

    @cached_property
    def json(self) -> Json:
        """What ``manifest.json`` holds."""
        if self.saved:
            return self.saved
        common = {name: getattr(self, name) for name in _COMMON_FIELDS}
        head: Json = {"format": "seqcut", "format_version": FORMAT_VERSION}
        typed = Content(**head, **common, **structs.asdict(self.facts), options=self.options_json)
        content = head | msgspec.to_builtins(typed)
        if self.dry_run:
            content |= {"dry_run": True, "estimated_bytes": self.estimated_bytes}
        return content | {"checksum": checksum(content)}

    @property
    def options_json(self) -> Json:
        """The value of the key ``options``, in the current format."""
        design = self.design
        data_facts: Json = {
            "versioned": list(design.cells.versioned),
            "holes": design.zeroes_holes,
            "lagged": list(design.roles.lagged),
        }
        if design.cells.anchor_period:
            data_facts["anchor_period"] = design.cells.anchor_period
        return self.options.to_json() | data_facts

    @property
    def checksum(self) -> str:
        """The checksum that the manifest states, or an empty string. A manifest without one counts as ``edited``."""
        return self.json.get("checksum", "")

    @property
    def requested_options(self) -> Options:
        """The options as requested, before defaults such as the features were filled in from the data."""
        return Options.from_json(self.options.to_json() | self.requested)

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
        # Axis imports NumPy, which is not needed to find that a dataset is up to date.
        from seqcut.time.axis import Axis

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
        specs = (spec for name, spec in self.design.arrays.items() if name in self.arrays)
        return {spec.name: getattr(self.columns, spec.columns) for spec in specs if spec.columns}


# The fields that have the same name and value in Manifest and in Content.
_COMMON_FIELDS = {each.name for each in fields(Manifest)}.intersection(Content.__struct_fields__) - {"options"}
