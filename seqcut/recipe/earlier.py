"""What a new fit keeps from the existing dataset that ``--like`` names."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from seqcut.engine.spellings import by_value
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop
from seqcut.messages.wording import quote
from seqcut.recipe.trained import TrainedTimes, on_the_clock_of
from seqcut.table.roles import Roles
from seqcut.table.table import Table

if TYPE_CHECKING:
    from seqcut.recipe.recipe import AnyTransform, Recipe


@dataclass(frozen=True)
class Earlier:
    """The recipe of an existing dataset, as the starting point of a new fit.

    The new fit keeps the codes of that recipe and adds whatever the recipe lacks. If ``recipe`` is None, everything is
    fitted from scratch.
    """

    recipe: Recipe | None = None
    refit: bool = False  # whether the scaler and the fill values are fitted again instead of kept

    def find(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the existing recipe's transform of one kind, or None."""
        return self.recipe.find(kind) if self.recipe else None

    def fitted(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the existing recipe's transform of one kind if its statistics are to be kept, or else None."""
        return None if self.refit else self.find(kind)

    def trained(self, table: Table) -> TrainedTimes | None:
        """Return when the kept statistics were fitted, on the clock of a new table. It is None if none are kept."""
        if not self.recipe or self.refit:
            return None
        return on_the_clock_of(table, self.recipe.trained, self.recipe.settings)

    def series_fitted_on(self, rows: int) -> set[str]:
        """Return the ids of the series whose training span in the existing dataset covers at least ``rows`` steps.

        Only these series keep their per-series statistics in a new fit that has training rows for them.
        """
        recipe = self.recipe
        if not recipe:
            return set()
        if not recipe.trained:
            return set(recipe.ids)
        first, last = (np.broadcast_to(times, len(recipe.ids) or 1) for times in recipe.trained)
        ends = recipe.axis.step.advance(np.where(first <= last, first, 0), np.full(len(first), rows - 1))
        return set(itertools.compress(recipe.ids, (first <= last) & (ends <= last)))

    def check_types(self, table: Table) -> None:
        """Refuse a column whose kind of content differs from the existing dataset's, such as words for numbers."""
        recipe = self.recipe
        if not recipe:
            return
        for name in table.roles.values:
            if name not in recipe.roles.values:
                continue
            was = _content(recipe.roles, name, recipe.vocabularies.get(name, []))
            now = _content(table.roles, name, table.words[name].to_pylist() if name in table.words else [])
            if was == now == "numbers" and name in table.roles.labels and name in recipe.roles.labels:
                was = "classes" if recipe.roles.integer_label else "quantities"
                now = "classes" if table.roles.integer_label else "quantities"
            if was != now:
                raise SeqcutError(
                    f"column {quote(name)} holds {now}, and in the dataset of --like it held {was}",
                    "export it as it was before",
                    drop("like").then("to begin anew"),
                )


def _content(roles: Roles, name: str, words: list[str]) -> str:
    """Return whether a column holds "words" or "numbers". Categories that are written as numbers count as numbers."""
    has_words = any(isinstance(by_value(word.replace(",", ".")), str) for word in words)
    return "words" if name in roles.coded and has_words else "numbers"
