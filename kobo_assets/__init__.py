"""KOBO's Dagster layer: thin assets over the `kobo` library. `definitions` is what Dagster loads."""
