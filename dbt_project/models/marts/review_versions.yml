models:
  - name: review_versions
    description: One row for each version of a review, with the span in which it counts.
    config:
      meta:
        highlights:
          order: counts_from desc
    data_tests:
      - grain:
          name: one_row_for_each_version_of_a_review
          arguments: {columns: [question, task, agent, reviewed_at, counts_from]}
    columns:
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: task
        data_type: VARCHAR
        description: The reviewed task, where there is no question.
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
      - name: domain
        data_type: VARCHAR
        description: 'Context: the domain.'
      - name: sector
        data_type: VARCHAR
        description: 'Context: the sector.'
      - name: metric_type
        data_type: VARCHAR
        description: 'Context: what is measured.'
      - name: time_horizon
        data_type: VARCHAR
        description: 'Context: how far ahead.'
      - name: company_size
        data_type: VARCHAR
        description: "Context: the company's size."
      - name: growth_stage
        data_type: VARCHAR
        description: "Context: the company's stage."
      - name: agent_grade
        data_type: DOUBLE
        description: The reviewed call's grade, once it has one.
      - name: person_grade
        data_type: DOUBLE
        description: For an override, whether the person turned out right.
      - name: counts_from
        data_type: TIMESTAMP
        description: The first moment at which this version counts.
      - name: counts_until
        data_type: TIMESTAMP
        description: When a correction replaced it, if one has.
