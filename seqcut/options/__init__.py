"""The options, grouped by the stage that owns them, and the rules between them."""
