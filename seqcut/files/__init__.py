"""Folders and files, be they local or remote."""
