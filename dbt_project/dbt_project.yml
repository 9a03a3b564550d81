name: kobo
profile: kobo

flags:
  send_anonymous_usage_stats: false
  version_check: false

models:
  kobo:
    staging:
      +materialized: view
    intermediate:
      +materialized: table
    marts:
      +materialized: table
