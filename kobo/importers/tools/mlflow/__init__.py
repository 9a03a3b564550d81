"""The importer of MLflow's evaluation runs. KOBO's own use of MLflow belongs in `kobo.tracking`."""
