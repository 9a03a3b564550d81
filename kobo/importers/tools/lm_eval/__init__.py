"""The importer of lm-evaluation-harness's logs: `run_files` finds a run's files, and `reader` reads them."""
