"""Choosing and counting the windows of a scaled table, without reading any input file. Start at ``view.cut``."""
