"""``--join``: adding the columns of further tables to the input's rows."""
