models:
  - name: int_call_versions
    description: One row for each call and epoch, with its grade or the reason that it has none.
    columns:
      - name: question
        description: The question's id.
      - name: valid_from
        description: When this version came into force; -infinity for a first version.
      - name: agent
        description: Who made the call.
      - name: made_at
        description: When the call was made (UTC).
      - name: state
        description: 'graded, or why not: open, ungradable, void, superseded, late, replay, abstained or failed.'
      - name: grade
        description: 1 for right, 0 for wrong, or anything between.
      - name: grade_source
        description: imported, outcome or prices.
      - name: is_doubtful
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
