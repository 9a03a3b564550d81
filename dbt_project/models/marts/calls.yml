models:
  - name: calls
    description: One row for each call, with its grade or the reason that it has none.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
              - agent
              - variant
              - sample
              - made_at
              - is_undated
      - holds:
          name: only_answered_calls_are_graded
          arguments:
            condition: grade is null or status = 'answered'
    columns:
      - name: question
        description: The question's id.
      - name: agent
        description: Who made the call.
      - name: variant
        description: The agent's prompt or model version, if it has one.
      - name: sample
        description: Which of several tries this is, if it is one.
      - name: made_at
        description: When the call was made (UTC).
      - name: is_undated
        description: Whether its file gave no date, so that made_at is its import.
      - name: answer
        description: The answer as it was written.
      - name: choice
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its plain form.'
      - name: confidence
        description: The stated chance of being right. For a probability, that of the side it favours.
      - name: probability
        description: The stated chance of yes.
      - name: cost_usd
        description: What the call cost, in US dollars.
      - name: latency_seconds
        description: How long the call took.
      - name: tags
        description: The user's own context, as a JSON object.
      - name: is_market
        description: Whether buy, bullish and the like are pooled as up on this question. The outcome has no say in it.
      - name: has_stray_outcome
        description: Whether every answer is yes or no and the outcome is neither, so that it grades nobody.
      - name: status
        description: answered, abstained or failed.
      - name: origin
        description: live, imported or replay.
      - name: state
        description: 'graded, or why not: open, ungradable, void, superseded, late, replay, abstained or failed.'
      - name: resolved_at
        description: When the result became known (UTC).
      - name: grade
        description: 1 for right, 0 for wrong, or anything between.
      - name: grade_source
        description: imported, outcome or prices.
      - name: is_doubtful
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: market_return
        description: The symbol's return over the window.
      - name: signed_return
        description: The return of holding the side taken over the window.
      - name: transcript_row
        description: The ledger row that holds the call's prompt and response, if it has both.
