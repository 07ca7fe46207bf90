"""Reshaping the inputs into one long table, in which each column has a role and each row a series and a time."""
