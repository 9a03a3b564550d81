models:
  - name: stg_questions
    description: One row for each change to a question, holding only the fields that changed.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: symbol
        description: The ticker whose prices settle the question.
      - name: horizon_days
        description: Trading days from entry to exit.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
