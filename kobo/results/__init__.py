"""The result tables: each module turns warehouse tables into one, using the statistics in `scoring`."""
