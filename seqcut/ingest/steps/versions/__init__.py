"""``--as-of``: the versions of each cell, and when each became known."""
