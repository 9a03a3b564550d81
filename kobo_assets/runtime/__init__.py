"""Running Dagster: the instance, launching a refresh, workers, and the servers of `kobo up`."""
