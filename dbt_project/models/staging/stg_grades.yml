models:
  - name: stg_grades
    description: One row for each version of a grade that was made elsewhere.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: agent
        description: Who made the call.
      - name: correct
        description: The grade as it was given.
      - name: resolved_at
        description: When the result became known (UTC).
      - name: known_at
        description: When the row became known.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
