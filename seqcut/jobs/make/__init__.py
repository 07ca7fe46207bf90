"""The commands that write a dataset."""
