"""Stage 6: the rows filled, scaled and marked, and their runs."""
