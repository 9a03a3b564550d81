models:
  - name: stg_prices
    description: One row for each version of a symbol's trading day.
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
        description: 16:00 in New York on that day.
      - name: opened_at
        data_type: TIMESTAMP
        description: When the exchange opened that day.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
