models:
  - name: stg_prices
    description: One row for each version of a symbol's trading day, where its exchange is known.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: date
        data_type: DATE
        description: The trading day.
      - name: open
        data_type: DOUBLE
        description: The opening price.
      - name: close
        data_type: DOUBLE
        description: The closing price.
      - name: adjusted
        data_type: DOUBLE
        description: The adjusted close.
      - name: basis
        data_type: VARCHAR
        description: Adjusted closes compare only within one basis.
      - name: closed_at
        data_type: TIMESTAMP
        description: When the exchange closed that day.
      - name: opened_at
        data_type: TIMESTAMP
        description: When the exchange opened that day.
      - name: previous_closed_at
        data_type: TIMESTAMP
        description: When the exchange closed on the trading day before.
      - name: may_change_unit
        data_type: BOOLEAN
        description: Whether a great jump on this day is taken for a change of unit, as from pence to pounds.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
