"""Deciding, from the columns alone, what the table will be and so what has to be read."""

from dataclasses import dataclass, replace

from seqcut.core.errors import SeqcutError, listing
from seqcut.core.options import Options
from seqcut.prepare.read.value import Heading, Headings, View, Wanted
from seqcut.prepare.shape import roles as roles_of
from seqcut.prepare.shape.value import Roles


@dataclass(frozen=True)
class Design:
    """The roles of the columns, and a view of each table."""

    roles: Roles
    left_out: dict[str, str]  # column: text, empty or index
    data: View
    labels: View | None
    forecasts: bool  # so it needs a target


def design(headings: Headings, options: Options, saved: Roles | None) -> Design:
    """The roles follow from the options and the first input, unless they are ``saved``."""
    first = headings.data[0]
    roles, left_out = (_again(saved, first, headings.labels), {}) if saved else roles_of.assign(first, options)
    wanted = Wanted(
        time=roles.time,
        keys=roles.ids,
        ids=roles.ids,
        values=roles.values,
        coded=roles.coded,
        integers=roles.labels if roles.integer_label else (),
        watched=tuple(name for name, why in left_out.items() if why != "index"),
    )
    labels = None
    if headings.labels:
        labels = View([headings.labels], _wanted_labels(headings.labels, saved))
        # Headerless files both have a c0.
        names = tuple(f"label {name}" if name in roles.inputs else name for name in labels.wanted.values)
        names = saved.labels if saved else names
        coded = roles.coded + names if labels.wanted.coded else roles.coded
        roles = replace(roles, labels=names, coded=coded, integer_label=bool(labels.wanted.integers))
    return Design(roles, left_out, View(headings.data, wanted), labels, bool(options.predict))


def _again(saved: Roles, heading: Heading, label_file: Heading | None) -> Roles:
    """New data need not have labels."""
    if label_file or not any(map(heading.find, saved.labels)):
        coded = tuple(name for name in saved.coded if name not in saved.labels)
        return replace(saved, labels=(), coded=coded, integer_label=False)
    return saved


def _wanted_labels(heading: Heading, saved: Roles | None) -> Wanted:
    names = tuple(c.name for c in heading.columns if not (c.unnamed and (c.tally.empty or c.position == 0)))
    if saved and len(saved.labels) != len(names):
        message = f"{heading.name} has the columns {listing(names)}, and the labels are {listing(saved.labels)}"
        raise SeqcutError(message, "give a label file like the one that the dataset was made from")
    coded, integers = roles_of.label_kind(heading, names)
    if saved:
        coded, integers = names if saved.labels[0] in saved.coded else (), saved.integer_label
    return Wanted(values=names, coded=coded, integers=names if integers else ())
