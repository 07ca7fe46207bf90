"""``report``: one HTML page about a dataset, and about the predictions for it."""
