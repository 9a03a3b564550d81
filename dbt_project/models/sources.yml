sources:
  - name: ledger
    schema: main
    description: The ledger's standing rows, one table for each type of record.
    tables:
      - name: run_context
        description: One row with the run's clock and the settings that the models need.
      - name: raw_imports
      - name: answer_spellings
      - name: option_lists
      - name: question_aliases
      - name: symbol_listings
      - name: trading_hours
      - name: raw_questions
      - name: raw_calls
      - name: raw_grades
      - name: raw_outcomes
      - name: raw_decisions
      - name: raw_reviews
      - name: raw_prices
  - name: market
    schema: main
    tables:
      - name: regime_versions
        description: Each trading day's regime, with the span in which it was believed.
