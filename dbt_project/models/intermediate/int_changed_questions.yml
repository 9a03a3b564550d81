models:
  - name: int_changed_questions
    description: The questions that this refresh grades. The rest keep the grades of the last one.
    columns:
      - name: question
        data_type: VARCHAR
        description: One with a new record, a record that was not yet due at the last refresh, or a window that a new price
          may bear on.
