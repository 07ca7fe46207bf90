"""The names of a dataset's own files."""

NAME, SCALER, STAGING = "manifest.json", "scaler.json", ".seqcut-staging"


TABLE, VERSIONS = "table", "versions"  # the Arrow files among the rows
MARK = "seqcut:"  # It begins the names of the table's columns that are no data.


def header(name: str) -> str:
    """Return the name of a column of data in a long table, where some names are those of the keys."""
    return f"{name}_" if name.rstrip("_") in ("series", "time", "split") else name
