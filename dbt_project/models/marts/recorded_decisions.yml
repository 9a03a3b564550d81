models:
  - name: recorded_decisions
    description: One row for each decision in the ledger, with its market window where prices settle it.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
    columns:
      - name: question
        description: The question's id.
      - name: action
        description: What the team did.
      - name: choice
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its lower case.'
      - name: decided_at
        description: When it decided.
      - name: decided_by
        description: Who decided.
      - name: size
        description: The stake.
      - name: weights
        description: Each agent's weight, as a JSON object.
      - name: risk
        description: From 0 to 1; it lowers a coalition's composite score.
      - name: pnl
        description: The recorded result. The outcome's wins over the decision's.
      - name: resolved_at
        description: When the result became known (UTC).
      - name: market_return
        description: The symbol's return over the window.
      - name: signed_return
        description: The return of holding the side taken over the window.
      - name: exited_at
        description: The close at which the window ends.
