models:
  - name: stg_reviews
    description: One row for each version of a person's review.
    columns:
      - name: row_id
        description: The ledger row.
      - name: question
        description: The question's id.
      - name: task
        description: The reviewed task, where there is no question.
      - name: agent
        description: Who made the call.
      - name: verdict
        description: approved, minor_revision, major_revision, rejected or overridden.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
