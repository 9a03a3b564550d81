"""MLflow's evaluation runs."""
