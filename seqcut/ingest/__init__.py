"""Turning input files into one ``Table``. Only this package knows file formats, guesses and joins."""
