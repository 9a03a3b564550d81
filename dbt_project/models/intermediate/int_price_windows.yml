models:
  - name: int_price_windows
    description: One row for each window that prices can settle, from the first close after a call or decision to the
      close horizon_days later. Of calls, it has only those that this refresh grades.
    data_tests:
      - holds:
          name: windows_start_after_the_call
          arguments:
            condition: moment < entered_at and entered_at < exited_at
    columns:
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: horizon_days
        data_type: INTEGER
        description: Trading days from entry to exit.
      - name: corrected_at
        data_type: TIMESTAMP
        description: The last correction that the epoch includes.
      - name: moment
        data_type: TIMESTAMP
        description: When the call or decision was made.
      - name: entered_at
        data_type: TIMESTAMP
        description: The open or close at which the window starts.
      - name: exited_at
        data_type: TIMESTAMP
        description: The close at which the window ends.
      - name: market_return
        data_type: DOUBLE
        description: The symbol's return over the window.
