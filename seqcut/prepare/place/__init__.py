"""Stage 4: the borders of the splits."""
