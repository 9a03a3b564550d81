models:
  - name: int_epochs
    description: For each changed question, a row for each span in which what was known about it stayed the same.
    columns:
      - name: question
        description: The question's id.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
      - name: valid_to
        description: When the next version replaced it; infinity if none has.
      - name: corrected_at
        description: The last correction that the epoch includes.
      - name: sees_until
        description: Grades and outcomes known after this are hidden.
