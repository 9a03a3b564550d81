models:
  - name: stg_prices
    description: One row for each version of a symbol's trading day.
    columns:
      - name: row_id
        description: The ledger row.
      - name: symbol
        description: The ticker whose prices settle the question.
      - name: date
        description: The trading day.
      - name: adjusted
        description: The adjusted close.
      - name: basis
        description: Adjusted closes compare only within one basis.
      - name: closed_at
        description: 16:00 in New York on that day.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
