"""KOBO's Dagster layer: the assets, jobs, sensors and resources, and the code that runs them.

`definitions` is what Dagster loads. What an asset computes belongs in the `kobo` library, which reaches this
package only through `kobo.pipeline`.
"""
