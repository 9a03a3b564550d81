models:
  - name: int_number_forecasts
    description: Each stored call on a number question that has changed, scored against each epoch's outcome.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger's row of the call.
      - name: valid_from
        data_type: TIMESTAMP
        description: When the epoch begins.
      - name: estimate
        data_type: DOUBLE
        description: The number that it expects. Failing that its median, or the middle of its range.
      - name: quantiles
        data_type: VARCHAR
        description: Its value at each level, as a JSON object. An estimate stands for a missing median.
      - name: grade
        data_type: DOUBLE
        description: 1 if the estimate was within the tolerance, and 0 if not.
      - name: loss
        data_type: DOUBLE
        description: The absolute error, or the weighted interval score.
