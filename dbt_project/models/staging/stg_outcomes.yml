models:
  - name: stg_outcomes
    description: One row for each change to an outcome, holding only the fields that changed.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: resolved_at
        description: When the result became known (UTC).
      - name: known_at
        description: When the row became known.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
