models:
  - name: int_epochs
    description: For each changed question, a row for each span in which what was known about it stayed the same.
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
      - name: valid_to
        data_type: TIMESTAMP
        description: When the next version replaced it; infinity if none has.
      - name: corrected_at
        data_type: TIMESTAMP
        description: The last correction that the epoch includes.
      - name: sees_until
        data_type: TIMESTAMP
        description: Grades and outcomes known after this are hidden.
