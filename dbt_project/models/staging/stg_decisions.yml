models:
  - name: stg_decisions
    description: One row for each change to a decision, holding only the fields that changed.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: action
        description: What the team did.
      - name: decided_at
        description: When it decided.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
