"""Refusals, notices and hints."""
