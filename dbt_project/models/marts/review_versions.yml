models:
  - name: review_versions
    description: One row for each version of a review, with the span in which it counts.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
              - task
              - agent
              - reviewed_at
              - counts_from
    columns:
      - name: agent
        description: Who made the call.
      - name: question
        description: The question's id.
      - name: task
        description: The reviewed task, where there is no question.
      - name: verdict
        description: approved, minor_revision, major_revision, rejected or overridden.
      - name: reviewed_at
        description: When the person gave the verdict.
      - name: reviewer
        description: Who gave it.
      - name: reason
        description: Why.
      - name: final_answer
        description: The person's own answer.
      - name: rating
        description: The person's rating.
      - name: edit_seconds
        description: How long their edit took.
      - name: domain
        description: 'Context: the domain.'
      - name: sector
        description: 'Context: the sector.'
      - name: metric_type
        description: 'Context: what is measured.'
      - name: time_horizon
        description: 'Context: how far ahead.'
      - name: company_size
        description: 'Context: the company''s size.'
      - name: growth_stage
        description: 'Context: the company''s stage.'
      - name: task_type
        description: The type of task, or "call" for a review of a call.
      - name: was_flagged
        description: Whether the critic still objected to the draft.
      - name: agent_grade
        description: The reviewed call's grade, once it has one.
      - name: person_grade
        description: For an override, whether the person turned out right.
      - name: counts_from
        description: The first moment at which this version counts.
      - name: counts_until
        description: When a correction replaced it, if one has.
