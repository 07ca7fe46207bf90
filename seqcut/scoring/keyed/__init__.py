"""Predictions as a long table, in which key columns such as series and time say what each row forecasts."""
