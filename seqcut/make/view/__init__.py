"""From scaled rows to their windows. Nothing here reads an input file. ``view.py`` is the way in."""
