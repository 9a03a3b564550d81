models:
  - name: int_variant_grades
    description: One row for each question, agent and variant, and each span in which its samples' mean and its share stood.
    columns:
      - name: question
        description: The question's id.
      - name: agent
        description: Who made the call.
      - name: variant
        description: The agent's prompt or model version, if it has one.
      - name: grade
        description: The mean grade of the samples so far.
      - name: samples
        description: How many samples that mean is over.
      - name: variant_share
        description: One over the number of the agent's variants that have a grade on the question.
      - name: counts_from
        description: The first moment at which this row counts.
      - name: counts_until
        description: When another sample, variant or correction replaced it; infinity if none has.
