"""The guesses. Each looks at the data and returns a setting, and none changes the table."""
