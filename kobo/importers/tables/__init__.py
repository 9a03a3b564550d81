"""Working out what a table's columns hold: its header, the schemas, guesses, reshaping and suggested flags.

Opening a file belongs in `files`, parsing values in `cells`, and building records in `rows`.
"""
