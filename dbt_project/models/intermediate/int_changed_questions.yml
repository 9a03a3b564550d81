models:
  - name: int_changed_questions
    description: The questions that this refresh grades. The rest keep the grades of the last one.
    columns:
      - name: question
        data_type: VARCHAR
        description: One with a symbol, a new record, or a record that was not yet due at the last refresh.
