"""Refusing options that need a column in a role which it does not have."""

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import flag_name, quote
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles


def check_series(roles: Roles, options: TableOptions) -> None:
    """Refuse ``--split-by`` or ``--scale-by`` if it needs series or id columns that the table does not have.

    The layout of a file may imply series without ``--id``, so this check has to wait until the roles are known.
    """
    for name in ("split_by", "scale_by"):
        if getattr(options, name) == "series" and not roles.ids:
            raise UsageError(f"{flag_name(name)} series needs series, and none are named", add(id="COL"))
    if options.splits_whole_series and options.split_by != "series":
        ids = [name.casefold() for name in roles.ids]
        if not all(name.strip().casefold() in ids for name in options.split_by.split(",")):
            raise UsageError(
                f"--split-by cannot be {quote(options.split_by)}", "give time, each, series, or columns of --id"
            )


def check_values(roles: Roles) -> None:
    """Refuse an option that names a column whose role does not suit that option."""
    for flag, names in (("--log1p", roles.logged), ("--zero-fill", roles.zeroed), ("--weight", roles.weight)):
        if wrong := [name for name in names if name in roles.coded + roles.labels or name not in roles.inputs]:
            if flag == "--weight":
                among = ""
            else:
                among = " among the features, targets, known or static"
            message = f"{flag} names {quote(wrong[0])}, which is a label, a category or unused"
            raise UsageError(
                message, _instead_of_zeros(wrong[0], roles, flag), f"give {flag} a column of numbers{among}"
            )
    for name, _ in roles.delayed:
        if name not in roles.features + roles.targets:
            if name in roles.known:
                why = "is known in advance"
            else:
                why = "is neither a feature nor a target"
            raise UsageError(
                f"--delay names {quote(name)}, which {why}", use("name a feature or a target with", "delay")
            )
    if roles.by_window and (non_features := [name for name in roles.targets if name not in roles.features]):
        raise UsageError(
            f"--scale-by window scales a target by its inputs, and {quote(non_features[0])} is no feature",
            use("add it to", "features"),
        )


def _instead_of_zeros(name: str, roles: Roles, flag: str) -> str:
    """Return what to do about a label or a category that ``--zero-fill`` names, or else nothing."""
    if flag != "--zero-fill" or name not in roles.labels + roles.coded:
        return ""
    if name in roles.labels:
        return "list the other cases in its file too, with their label, such as 0"
    return "write 1 in place of each word, if they are the names of holidays or the like"
