"""The commands that take a model's predictions."""
