"""Guessing what a table means: its time columns, step, roles and joins. No module here changes the table."""
