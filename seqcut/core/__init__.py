"""Options, errors and window arithmetic: NumPy only, no I/O."""
