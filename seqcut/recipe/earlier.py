"""The earlier dataset that ``--like`` names, and what a new fit keeps of it."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from seqcut.engine.words import by_value
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop
from seqcut.messages.wording import quote
from seqcut.recipe.trained import TrainedTimes
from seqcut.table.roles import Roles
from seqcut.table.table import Table

if TYPE_CHECKING:
    from seqcut.recipe.recipe import AnyTransform, Recipe


@dataclass(frozen=True)
class Earlier:
    """The recipe of an earlier dataset. Its codes stay, and what it lacks is added. Without a recipe, all is fitted."""

    recipe: Recipe | None = None
    refit: bool = False  # whether its scaler and its fill values are fitted anew

    def find(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the earlier transform of one kind, if there is one."""
        return self.recipe.find(kind) if self.recipe else None

    def fitted(self, kind: type[AnyTransform]) -> AnyTransform | None:
        """Return the earlier transform of one kind, if the figures that it fitted are to be kept."""
        return None if self.refit else self.find(kind)

    @property
    def trained(self) -> TrainedTimes | None:
        """The times on which the kept figures were fitted."""
        return self.recipe.trained if self.recipe and not self.refit else None

    def series_fitted_on(self, rows: int) -> set[str]:
        """Return the series whose earlier training spanned at least so many rows. Only those keep their own figures."""
        if not (recipe := self.recipe):
            return set()
        if not recipe.trained:
            return set(recipe.ids)
        first, last = (np.broadcast_to(times, len(recipe.ids) or 1) for times in recipe.trained)
        ends = recipe.axis.step.advance(np.where(first <= last, first, 0), np.full(len(first), rows - 1))
        return set(itertools.compress(recipe.ids, (first <= last) & (ends <= last)))

    def check_types(self, table: Table) -> None:
        """Refuse a column that held numbers and now holds words, or the other way round."""
        if not (recipe := self.recipe):
            return
        for name in (name for name in table.roles.values if name in recipe.roles.values):
            was = _content(recipe.roles, name, recipe.vocabularies.get(name, []))
            now = _content(table.roles, name, table.words[name].to_pylist() if name in table.words else [])
            if was == now == "numbers" and name in table.roles.labels and name in recipe.roles.labels:
                was, now = ("classes" if roles.integer_label else "quantities" for roles in (recipe.roles, table.roles))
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
