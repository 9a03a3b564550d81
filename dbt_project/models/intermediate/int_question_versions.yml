models:
  - name: int_question_versions
    description: One row for each question and epoch, with its outcome and decision as they were known then.
    data_tests:
      - grain:
          name: one_row_for_each_question_and_epoch
          arguments: {columns: [question, valid_from]}
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
      - name: valid_to
        data_type: TIMESTAMP
        description: When the next version replaced it; infinity if none has.
      - name: corrected_at
        data_type: TIMESTAMP
        description: The last correction that the epoch includes.
      - name: sees_until
        data_type: TIMESTAMP
        description: Grades and outcomes known after this are hidden.
      - name: text
        data_type: VARCHAR
        description: The question in words.
      - name: options
        data_type: VARCHAR[]
        description: The possible answers.
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: horizon_days
        data_type: INTEGER
        description: Trading days from entry to exit.
      - name: resolve_by
        data_type: TIMESTAMP
        description: When an outcome is due.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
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
      - name: unit
        data_type: VARCHAR
        description: What the number is measured in.
      - name: is_regraded
        data_type: BOOLEAN
        description: Whether prices settle it even where a grade was imported.
      - name: is_literal
        data_type: BOOLEAN
        description: Whether only their spelling tells the options apart.
      - name: is_reopened
        data_type: BOOLEAN
        description: Whether the outcome was taken back as pending.
      - name: outcome
        data_type: VARCHAR
        description: The recorded outcome.
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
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
        description: The recorded result. The outcome's wins over the decision's.
      - name: kind
        data_type: VARCHAR
        description: choice, market or number.
      - name: is_by_direction
        data_type: BOOLEAN
        description: Whether answers are graded as up or down.
      - name: outcome_choice
        data_type: VARCHAR
        description: The outcome, spelled as a call's choice is.
      - name: action_choice
        data_type: VARCHAR
        description: The action, spelled as a call's choice is.
      - name: outcome_value
        data_type: DOUBLE
        description: The outcome of a number question.
      - name: action_value
        data_type: DOUBLE
        description: The action on a number question, if it is a number.
      - name: tolerance
        data_type: DOUBLE
        description: How far an estimate may be from the outcome and count as right, in the question's unit.
      - name: context
        data_type: VARCHAR
        description: The question's context as a JSON object.
