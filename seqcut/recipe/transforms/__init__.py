"""The transforms of a table's cells. To add one, write its module and list it in ``TRANSFORMS`` in recipe.py."""
