models:
  - name: stg_questions
    description: One row for each change to a question, holding only the fields that changed.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: text
        data_type: VARCHAR
        description: The question in words.
      - name: options
        data_type: VARCHAR[]
        description: The possible answers.
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: horizon_days
        data_type: INTEGER
        description: Trading days from entry to exit.
      - name: kind
        data_type: VARCHAR
        description: The kind that was declared, if any.
      - name: tolerance
        data_type: VARCHAR
        description: A distance, or a percentage of the outcome.
      - name: unit
        data_type: VARCHAR
        description: What the number is measured in.
      - name: resolve_by
        data_type: TIMESTAMP
        description: When an outcome is due.
      - name: is_regraded
        data_type: BOOLEAN
        description: Whether prices settle it even where a grade was imported.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
      - name: domain
        data_type: VARCHAR
        description: 'Context: the domain.'
      - name: sector
        data_type: VARCHAR
        description: 'Context: the sector.'
      - name: metric_type
        data_type: VARCHAR
        description: 'Context: what is measured.'
      - name: time_horizon
        data_type: VARCHAR
        description: 'Context: how far ahead.'
      - name: company_size
        data_type: VARCHAR
        description: "Context: the company's size."
      - name: growth_stage
        data_type: VARCHAR
        description: "Context: the company's stage."
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
