# For a plain `dagster dev` in the checkout. `kobo up` uses the workspace's own Dagster instance.
telemetry:
  enabled: false
nux:
  enabled: false
