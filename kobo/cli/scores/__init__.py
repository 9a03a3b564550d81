"""The commands that print the results of the last refresh."""
