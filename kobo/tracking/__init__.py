"""Everything that is written to MLflow: runs, the model registry and traces.

MLflow is a record for people to browse. The ledger, not MLflow, decides which settings are in force.
"""
