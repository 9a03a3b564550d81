models:
  - name: stg_decisions
    description: One row for each change to a decision, holding only the fields that changed.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: action
        data_type: VARCHAR
        description: What the team did.
      - name: decided_at
        data_type: TIMESTAMP
        description: When it decided.
      - name: decided_by
        data_type: VARCHAR
        description: Who decided.
      - name: size
        data_type: DOUBLE
        description: The stake.
      - name: weights
        data_type: VARCHAR
        description: Each agent's weight, as a JSON object.
      - name: risk
        data_type: DOUBLE
        description: From 0 to 1; it lowers a coalition's composite score.
      - name: pnl
        data_type: DOUBLE
        description: The recorded profit or loss.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
