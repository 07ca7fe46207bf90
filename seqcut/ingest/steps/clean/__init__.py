"""Cleaning a long table: sorting its rows, leaving one row for each time of a series, and finding the gaps."""
