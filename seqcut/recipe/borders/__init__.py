"""Where train, val and test begin and end."""
