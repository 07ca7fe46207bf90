"""The commands that write a dataset. ``pipeline.py`` lists the stages from input files to scaled rows."""
