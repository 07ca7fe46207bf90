"""Predictions as a long table, in which each row says what it forecasts."""
