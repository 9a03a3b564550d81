models:
  - name: int_option_forecasts
    description: Each stored forecast by option on a question that has changed, scored against each epoch's outcome.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger's row of the call.
      - name: valid_from
        data_type: TIMESTAMP
        description: When the epoch begins.
      - name: likeliest
        data_type: VARCHAR
        description: The option with the highest probability.
      - name: confidence
        data_type: DOUBLE
        description: That probability.
      - name: option_count
        data_type: BIGINT
        description: How many options it names.
      - name: grade
        data_type: DOUBLE
        description: Whether the likeliest option happened. Tied options share the grade.
      - name: brier
        data_type: DOUBLE
        description: The Brier score of its probabilities from 0 to 1, which is half their sum over the options.
