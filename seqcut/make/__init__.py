"""The commands that write a dataset (``split``, ``apply`` and ``recut``) or its recipe (``export``).

Each of the first three states what it wants as a ``Request``, and passes that to ``build.py`` with a ``TableMaker``,
which supplies the table from input files or from an existing dataset. ``pipeline.py`` scales the table, ``view/``
chooses the windows, and ``write.py`` writes the files.
"""
