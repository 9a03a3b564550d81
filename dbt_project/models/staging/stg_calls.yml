models:
  - name: stg_calls
    description: One row for each version of a call.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: agent
        description: Who made the call.
      - name: made_at
        description: When the call was made (UTC).
      - name: status
        description: answered, abstained or failed.
      - name: origin
        description: live, imported or replay.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
