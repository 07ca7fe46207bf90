"""Reading an opened dataset."""
