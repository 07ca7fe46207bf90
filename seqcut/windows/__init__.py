"""Which windows an epoch holds, and cutting them out of the rows. It needs NumPy alone."""
