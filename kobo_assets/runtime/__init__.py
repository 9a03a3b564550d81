"""Running Dagster: its instance, launching a refresh, the workers, and the servers of `kobo up`.

No asset, job or sensor is defined here.
"""
