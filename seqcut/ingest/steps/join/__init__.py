"""``--join``: the columns of further tables."""
