"""From a table to its windows. Nothing here reads an input file. ``view.py`` is the way in."""
