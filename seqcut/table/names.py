"""Finding a column by the name that a user typed."""

from collections.abc import Mapping, Sequence

from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.table import Names

_MOST_PIECES = 8  # into which the commas in one name may have split it


class NameFinder:
    """Finds the columns of one table by their exact name, or else ignoring case and outer spaces."""

    def __init__(self, table: str, names: Sequence[str], aliases: Mapping[str, str] | None = None) -> None:
        """``table`` is the name of the table in messages. ``aliases`` leads from further names to those of columns."""
        self._table, self._names = table, names
        self._exact = dict(aliases or {}) | {name: name for name in names}
        self._loose: dict[str, str | None] = {}
        for name in names:
            self._loose[name.casefold()] = None if name.casefold() in self._loose else name

    def find(self, typed: str) -> str | None:
        """Return the name of the column that is meant, or None if there is none."""
        for text in (typed, typed.strip()):
            if text in self._exact:
                return self._exact[text]
        return self._loose.get(typed.strip().casefold())

    def need(self, typed: str, flag: str = "") -> str:
        """Return the name of the column that is meant, and refuse one that is not there."""
        if (name := self.find(typed)) is not None:
            return name
        raise SeqcutError(
            f"{self._table} has no column {quote(typed)}" + (f", which {flag} names" if flag else ""),
            f"{suggestion(typed, list(self._names))}its columns are {listing(self._names, 20)}",
        )

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """Return the columns that a flag lists. Its text was split into ``pieces`` at commas, which a name may hold."""
        names, first = [], 0
        while first < len(pieces):
            stops = range(min(len(pieces), first + _MOST_PIECES), first, -1)
            stop = next((stop for stop in stops if self.find(",".join(pieces[first:stop])) is not None), first + 1)
            names.append(self.need(",".join(pieces[first:stop]), flag))
            first = stop
        return tuple(dict.fromkeys(names))
