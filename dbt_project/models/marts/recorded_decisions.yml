models:
  - name: recorded_decisions
    description: One row for each decision in the ledger, with its market window where prices settle it.
    config:
      meta:
        highlights:
          order: decided_at desc
    data_tests:
      - grain:
          name: one_decision_for_each_question
          arguments: {columns: [question]}
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: action
        data_type: VARCHAR
        description: What the team did.
      - name: choice
        data_type: VARCHAR
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its lower case.'
      - name: estimate
        data_type: DOUBLE
        description: The action on a number question, if it is a number.
      - name: estimate_grade
        data_type: DOUBLE
        description: 1 if that was within the tolerance, and 0 if not.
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
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: market_return
        data_type: DOUBLE
        description: The symbol's return over the window.
      - name: signed_return
        data_type: DOUBLE
        description: The return of holding the side taken over the window.
      - name: exited_at
        data_type: TIMESTAMP
        description: The close at which the window ends.
