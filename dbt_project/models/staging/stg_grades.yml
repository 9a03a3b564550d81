models:
  - name: stg_grades
    description: One row for each version of a grade that was made elsewhere.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, or empty text.
      - name: sample_key
        data_type: VARCHAR
        description: The sample, or empty text, so that it can be joined on.
      - name: time_key
        data_type: TIMESTAMP
        description: made_at, or -infinity for an undated call, so that it can be joined on.
      - name: correct
        data_type: DOUBLE
        description: The grade as it was given.
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: known_at
        data_type: TIMESTAMP
        description: When the row became known.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
