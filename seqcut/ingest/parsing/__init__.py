"""Parsing the cells of each input into typed columns: times, numbers and codes for text."""
