"""Planning which windows an epoch holds, and cutting those windows out of the rows. This package needs only NumPy."""
