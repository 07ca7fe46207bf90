"""Opening the inputs and reading their file formats.

``csv/`` parses delimited text, and ``chunks.py`` yields the rows of any input. ``kinds.py`` lists the formats that are
first converted in memory, each by a module of its own.
"""
