models:
  - name: questions
    description: One row for each question, with its outcome if it has one.
    config:
      meta:
        highlights:
          order: first_call_at desc, question
          figures:
            questions with an outcome: count(outcome)
    data_tests:
      - grain:
          name: one_row_for_each_question
          arguments: {columns: [question]}
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: text
        data_type: VARCHAR
        description: The question in words.
      - name: kind
        data_type: VARCHAR
        description: choice, market or number.
      - name: options
        data_type: VARCHAR
        description: The possible answers, joined by |. If none were listed, those that probabilities name.
      - name: option_count
        data_type: BIGINT
        description: How many options were listed.
      - name: unit
        data_type: VARCHAR
        description: What the number is measured in.
      - name: tolerance
        data_type: DOUBLE
        description: How far an estimate may be from the outcome and count as right, in the question's unit.
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: horizon_days
        data_type: INTEGER
        description: Trading days from entry to exit.
      - name: resolve_by
        data_type: TIMESTAMP
        description: When an outcome is due.
      - name: outcome
        data_type: VARCHAR
        description: What turned out true, as recorded or by prices.
      - name: outcome_choice
        data_type: VARCHAR
        description: The outcome, spelled as a call's choice is.
      - name: outcome_value
        data_type: DOUBLE
        description: The outcome of a number question.
      - name: outcome_doubt
        data_type: VARCHAR
        description: Why a person should look at the outcome, if one should.
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: market_return
        data_type: DOUBLE
        description: The symbol's return over the window.
      - name: call_count
        data_type: BIGINT
        description: Calls of any state.
      - name: first_call_at
        data_type: TIMESTAMP
        description: When the first call was made.
      - name: context
        data_type: VARCHAR
        description: The question's context as a JSON object.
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
