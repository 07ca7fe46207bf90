"""Stage 3: the rows sorted, one to a step, with the gaps known."""
