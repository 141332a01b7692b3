"""The method table, and the doors that lead to it."""
