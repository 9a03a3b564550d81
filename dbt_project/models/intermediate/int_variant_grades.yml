models:
  - name: int_variant_grades
    description: One row for each question, agent and variant, and each span in which its samples' mean and its share
      stood.
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, if it has one.
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: made_at
        data_type: TIMESTAMP
        description: When the call was made (UTC).
      - name: starts_at
        data_type: TIMESTAMP
        description: When the span that the call is about begins.
      - name: ends_at
        data_type: TIMESTAMP
        description: When that span ends.
      - name: confidence
        data_type: DOUBLE
        description: The mean confidence of the samples so far.
      - name: grade
        data_type: DOUBLE
        description: The mean grade of the samples so far.
      - name: is_doubtful
        data_type: BOOLEAN
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: samples
        data_type: BIGINT
        description: How many samples that mean is over.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
      - name: first_made_at
        data_type: TIMESTAMP
        description: When the agent first called on the question.
      - name: variant_share
        data_type: DOUBLE
        description: One over the number of the agent's variants that have a grade on the question.
      - name: corrected_at
        data_type: TIMESTAMP
        description: The last correction that the epoch includes.
      - name: epoch
        data_type: TIMESTAMP
        description: When the question's epoch began.
      - name: counts_from
        data_type: TIMESTAMP
        description: The first moment at which this row counts.
      - name: counts_until
        data_type: TIMESTAMP
        description: When another sample, variant or correction replaced it; infinity if none has.
