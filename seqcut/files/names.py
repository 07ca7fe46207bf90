"""The names that a dataset uses for its files and for the columns of its table."""

NAME = "manifest.json"
SCALER = "scaler.json"
STAGING = ".seqcut-staging"  # the subfolder in which a dataset is written before it is published

# The two stored arrays that are Arrow files.
TABLE = "table"
VERSIONS = "versions"

MARK = "seqcut:"  # the prefix of the stored table's columns that hold bookkeeping and not data


def header(name: str) -> str:
    """Return the name that a data column has in a long table.

    A name that would clash with the key columns "series", "time" and "split" gets one more trailing underscore.
    """
    return f"{name}_" if name.rstrip("_") in ("series", "time", "split") else name
