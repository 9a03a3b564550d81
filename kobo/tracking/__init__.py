"""Everything that is written to MLflow: runs, the model registry and traces."""
