models:
  - name: questions
    description: One row for each question, with its outcome if it has one.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
    columns:
      - name: question
        description: The question's id.
      - name: text
        description: The question in words.
      - name: options
        description: The possible answers, joined by |.
      - name: option_count
        description: How many options were listed.
      - name: symbol
        description: The ticker whose prices settle the question.
      - name: horizon_days
        description: Trading days from entry to exit.
      - name: resolve_by
        description: When an outcome is due.
      - name: outcome
        description: What turned out true, as recorded or by prices.
      - name: outcome_choice
        description: The outcome, spelled as a call's choice is.
      - name: outcome_doubt
        description: Why a person should look at the outcome, if one should.
      - name: resolved_at
        description: When the result became known (UTC).
      - name: market_return
        description: The symbol's return over the window.
      - name: call_count
        description: Calls of any state.
      - name: first_call_at
        description: When the first call was made.
      - name: context
        description: The question's context as a JSON object.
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
