models:
  - name: stg_outcomes
    description: One row for each change to an outcome, holding only the fields that changed.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: outcome
        data_type: VARCHAR
        description: What turned out true.
      - name: pnl
        data_type: DOUBLE
        description: The recorded profit or loss.
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: known_at
        data_type: TIMESTAMP
        description: When the row became known.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
