"""Finding a column by the name that a user typed."""

from collections.abc import Mapping, Sequence

from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.table import Names

_MOST_PIECES = 8  # the most pieces into which commas may have split one column name


class NameFinder:
    """Finds the columns of one table by their exact name, or else ignoring case and outer spaces."""

    def __init__(self, table: str, names: Sequence[str], aliases: Mapping[str, str] | None = None) -> None:
        """``table`` is the name of the table in messages. ``aliases`` maps alternative names to column names."""
        self._table = table
        self._names = names
        self._exact = dict(aliases or {}) | {name: name for name in names}
        self._loose: dict[str, str | None] = {}  # by case-folded name; None where several columns share it
        for name in names:
            self._loose[name.casefold()] = None if name.casefold() in self._loose else name

    def find(self, typed: str) -> str | None:
        """Return the name of the column that matches the ``typed`` name, or None if no single column does."""
        for text in (typed, typed.strip()):
            if text in self._exact:
                return self._exact[text]
        return self._loose.get(typed.strip().casefold())

    def need(self, typed: str, flag: str = "") -> str:
        """Return the name of the column that matches the ``typed`` name, and refuse a name that matches none."""
        if (name := self.find(typed)) is not None:
            return name
        raise SeqcutError(
            f"{self._table} has no column {quote(typed)}" + (f", which {flag} names" if flag else ""),
            f"{suggestion(typed, list(self._names))}its columns are {listing(self._names, 20)}",
            add(from_path=f"{{{typed}}}.csv").when("each file is named after its series") if flag == "--id" else "",
        )

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """Return the columns that the value of a flag lists, each once.

        ``pieces`` is that value split at its commas. A column name may contain commas, so the longest sequence of
        pieces that names a column is joined again.
        """
        names, first = [], 0
        while first < len(pieces):
            stops = range(min(len(pieces), first + _MOST_PIECES), first, -1)
            stop = next((stop for stop in stops if self.find(",".join(pieces[first:stop])) is not None), first + 1)
            names.append(self.need(",".join(pieces[first:stop]), flag))
            first = stop
        return tuple(dict.fromkeys(names))
