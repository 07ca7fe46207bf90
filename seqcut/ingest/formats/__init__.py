"""The other kinds of input, one to a module. ``kinds.py`` lists those that are converted whole."""
