"""Stage 1: the cells of each file become typed columns."""
