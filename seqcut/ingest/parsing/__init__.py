"""The cells of each file become typed columns."""
