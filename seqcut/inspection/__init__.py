"""The commands that show or check a file or a dataset."""
