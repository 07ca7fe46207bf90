"""One long table, in which each column has its role and each row its series and time."""
