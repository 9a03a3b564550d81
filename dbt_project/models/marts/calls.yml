models:
  - name: calls
    description: One row for each call, with its grade or the reason that it has none.
    config:
      meta:
        highlights:
          order: made_at desc, question, agent
          figures:
            graded calls: count_if(state = 'graded')
            open calls: count_if(state = 'open')
            late calls: count_if(state = 'late')
            failed calls: count_if(state = 'failed')
    data_tests:
      - grain:
          name: one_row_for_each_call
          arguments: {columns: [question, agent, variant, sample, made_at, is_undated]}
      - holds:
          name: only_answered_calls_are_graded
          arguments:
            condition: grade is null or status = 'answered'
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, if it has one.
      - name: sample
        data_type: VARCHAR
        description: Which of several tries this is, if it is one.
      - name: made_at
        data_type: TIMESTAMP
        description: When the call was made (UTC).
      - name: is_undated
        data_type: BOOLEAN
        description: Whether its file gave no date, so that made_at is its import.
      - name: answer
        data_type: VARCHAR
        description: The answer as it was written.
      - name: choice
        data_type: VARCHAR
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its plain form.'
      - name: confidence
        data_type: DOUBLE
        description: The stated chance of being right. For a probability, that of the side it favours.
      - name: probability
        data_type: DOUBLE
        description: The stated chance of yes.
      - name: probabilities
        data_type: VARCHAR
        description: The stated chance of each option, as a JSON object.
      - name: estimate
        data_type: DOUBLE
        description: The number that it expects. Failing that its median, or the middle of its range.
      - name: quantiles
        data_type: VARCHAR
        description: Its value at each level, as a JSON object. An estimate stands for a missing median.
      - name: cost_usd
        data_type: DOUBLE
        description: What the call cost, in US dollars.
      - name: latency_seconds
        data_type: DOUBLE
        description: How long the call took.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
      - name: is_market
        data_type: BOOLEAN
        description: Whether buy, bullish and the like are pooled as up on this question. The outcome has no say in
          it.
      - name: has_stray_outcome
        data_type: BOOLEAN
        description: Whether every answer is yes or no and the outcome is neither, so that it grades nobody.
      - name: status
        data_type: VARCHAR
        description: answered, abstained or failed.
      - name: origin
        data_type: VARCHAR
        description: live, imported or replay.
      - name: import_entry
        data_type: BIGINT
        description: The ledger entry that imported the call, as `kobo log` lists it. Empty if it came from no file.
      - name: state
        data_type: VARCHAR
        description: 'graded, or why not: open, ungradable, void, superseded, late, replay, abstained or failed.'
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: grade
        data_type: DOUBLE
        description: 1 for right, 0 for wrong, or anything between.
      - name: brier
        data_type: DOUBLE
        description: The Brier score of its probabilities from 0 to 1, which is half their sum over the options.
      - name: loss
        data_type: DOUBLE
        description: The Brier score of probabilities, the absolute error of an estimate, or the weighted interval score of quantiles.
      - name: grade_source
        data_type: VARCHAR
        description: imported, outcome or prices.
      - name: is_doubtful
        data_type: BOOLEAN
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: market_return
        data_type: DOUBLE
        description: The symbol's return over the window.
      - name: signed_return
        data_type: DOUBLE
        description: The return of holding the side taken over the window.
      - name: transcript_row
        data_type: BIGINT
        description: The ledger row that holds the call's prompt and response, if it has both.
