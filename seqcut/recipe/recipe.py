"""The recipe: all that was learnt from a table, and that turns new rows into model inputs and back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast

from seqcut.arrays import Array
from seqcut.options.table import TableOptions
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.trained import TrainedTimes
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.recipe.transforms.codes import Codes
from seqcut.recipe.transforms.fill import Fill
from seqcut.recipe.transforms.log import Log
from seqcut.recipe.transforms.marks import Marks
from seqcut.recipe.transforms.scale import Scale
from seqcut.table.roles import Roles
from seqcut.table.settings import Settings
from seqcut.time.axis import Axis

TRANSFORMS: tuple[type[Transform], ...] = (Log, Fill, Codes, Scale, Marks)  # in the order in which they are applied
AnyTransform = TypeVar("AnyTransform", bound=Transform)


@dataclass(frozen=True)
class Recipe:
    """The settings and the fitted transforms of a dataset.

    ``split`` fits a recipe and transforms its rows with it. ``apply`` only transforms.
    """

    settings: Settings  # how the files were understood
    transforms: tuple[Transform, ...]
    trained: TrainedTimes | None
    label_values: list[int] | None = None  # the classes in order, where the labels are whole numbers
    assumes_labels: bool = False  # whether a file had no labels, so that its rows were taken as normal

    @property
    def roles(self) -> Roles:
        """The role of each column."""
        assert self.settings.roles
        return self.settings.roles

    @property
    def axis(self) -> Axis:
        """The clock and the step of the rows."""
        assert self.settings.axis
        return self.settings.axis

    @property
    def ids(self) -> list[str]:
        """The ids of the series, in the order of their numbers. The list is empty without ``--id``."""
        return self.settings.ids

    def with_settings(self, **changes: Any) -> Self:
        """Return the recipe with other values for some settings."""
        return replace(self, settings=replace(self.settings, **changes))

    def find(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the transform of one kind, if the recipe has it."""
        return next((each for each in self.transforms if isinstance(each, kind)), None)

    @property
    def scaler(self) -> Scaler:
        """The scaler of the ``Scale`` transform, which every recipe has."""
        return cast(Scale, self.find(Scale)).scaler

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        """The words of each coded column, by their codes."""
        return cast(Codes, self.find(Codes)).vocabularies

    @property
    def classes(self) -> list[str] | None:
        """The names of the classes, if the label is text."""
        if self.roles.labels:
            return self.vocabularies.get(self.roles.labels[0])
        return None

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        """Return a table after each transform in turn."""
        for transform in self.transforms:
            staged = transform.apply(staged, options)
        return staged

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        """Return values (rows, columns) in original units. ``ids`` names each row's series, or is empty."""
        for transform in reversed(self.transforms):
            values = transform.invert(values, columns, ids)
        return values

    def for_new_data(self) -> "Recipe":
        """Return the recipe without the weight column and the training times, which only training needs."""
        roles = replace(self.roles, weight=())
        logged = tuple(name for name in roles.logged if name in roles.inputs)
        zeroed = tuple(name for name in roles.zeroed if name in roles.inputs)
        return replace(self, trained=None).with_settings(roles=replace(roles, logged=logged, zeroed=zeroed))

    def to_json(self) -> dict[str, Any]:
        """Return the manifest's ``recipe``. The axis, the ids and the scaler are saved separately."""
        content = self.settings.to_json()
        content["transforms"] = [{"kind": each.kind} | each.to_json() for each in self.transforms]
        content["trained"] = self.trained and self.trained._asdict()
        if self.assumes_labels:
            content["assumes_labels"] = True
        return json.loads(json.dumps(content))  # The round trip turns tuples into lists.

    @classmethod
    def from_json(
        cls, saved: dict[str, Any], axis: Axis, ids: list[str], scaler: Scaler, label_values: list[int] | None
    ) -> Self:
        """Return the recipe that a manifest holds."""
        kinds = {kind.kind: kind for kind in TRANSFORMS}
        transforms = tuple(
            kinds[each["kind"]].from_json({key: value for key, value in each.items() if key != "kind"}, scaler)
            for each in saved["transforms"]
        )
        trained = saved["trained"] and TrainedTimes(**saved["trained"])
        assumes_labels = saved.get("assumes_labels", False)
        return cls(Settings.from_json(saved, axis, ids), transforms, trained, label_values, assumes_labels)
