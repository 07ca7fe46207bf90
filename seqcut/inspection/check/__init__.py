"""``check``: likely faults in the values of a dataset."""
