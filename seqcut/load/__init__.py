"""Opening a dataset and reading it: as batches, as a flat table, in original units, or through a framework."""
