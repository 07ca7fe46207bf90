"""What is done to the cells of a table, in order. To add a transform, write its module and list it in the recipe."""
