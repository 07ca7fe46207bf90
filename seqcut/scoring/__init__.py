"""The commands that take a model's predictions, and the long tables that a model makes its predictions from."""
