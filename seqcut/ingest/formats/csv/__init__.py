"""Text files with a separator."""
