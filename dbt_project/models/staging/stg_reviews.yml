models:
  - name: stg_reviews
    description: One row for each version of a person's review.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: task
        data_type: VARCHAR
        description: The reviewed task, where there is no question.
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: verdict
        data_type: VARCHAR
        description: approved, minor_revision, major_revision, rejected or overridden.
      - name: reviewed_at
        data_type: TIMESTAMP
        description: When the person gave the verdict.
      - name: reviewer
        data_type: VARCHAR
        description: Who gave it.
      - name: reason
        data_type: VARCHAR
        description: Why.
      - name: final_answer
        data_type: VARCHAR
        description: The person's own answer.
      - name: rating
        data_type: DOUBLE
        description: The person's rating.
      - name: edit_seconds
        data_type: DOUBLE
        description: How long their edit took.
      - name: task_type
        data_type: VARCHAR
        description: The type of task, or "call" for a review of a call.
      - name: was_flagged
        data_type: BOOLEAN
        description: Whether the critic still objected to the draft.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
