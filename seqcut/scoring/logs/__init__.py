"""Scoring logs of past forecasts against the rows that have arrived since."""
