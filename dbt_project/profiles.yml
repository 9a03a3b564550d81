kobo:
  target: workspace
  outputs:
    workspace:
      type: duckdb
      path: "{{ env_var('KOBO_WAREHOUSE') }}"
      threads: 1
