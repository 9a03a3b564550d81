models:
  - name: int_question_versions
    description: One row for each question and epoch, with its outcome and decision as they were known then.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
              - valid_from
    columns:
      - name: question
        description: The question's id.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
      - name: valid_to
        description: When the next version replaced it; infinity if none has.
      - name: outcome_choice
        description: The outcome, spelled as a call's choice is.
      - name: context
        description: The question's context as a JSON object.
