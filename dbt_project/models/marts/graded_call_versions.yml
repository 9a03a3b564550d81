models:
  - name: graded_call_versions
    description: One row for each version of a graded call, with the span in which it counts. Scores as of a date read
      this.
    config:
      meta:
        highlights:
          order: counts_from desc, question, agent
    data_tests:
      - holds:
          name: a_call_is_at_most_one_observation
          arguments:
            condition: share between 0 and 1
    columns:
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, if it has one.
      - name: made_at
        data_type: TIMESTAMP
        description: When the call was made (UTC).
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
      - name: confidence
        data_type: DOUBLE
        description: The stated chance of being right. For a probability, that of the side it favours.
      - name: grade
        data_type: DOUBLE
        description: 1 for right, 0 for wrong, or anything between.
      - name: regime
        data_type: VARCHAR
        description: The last market regime known when the call was made, or unknown.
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
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
      - name: samples
        data_type: BIGINT
        description: How many tries the grade is the mean of.
      - name: share
        data_type: DOUBLE
        description: "How much of one observation the call is: under 1 where it overlaps the agent's other calls on
          the symbol, or stands beside its other variants."
      - name: is_doubtful
        data_type: BOOLEAN
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: question_accuracy
        data_type: DOUBLE
        description: The mean grade on the question when this version began to count.
      - name: question_calls
        data_type: BIGINT
        description: How many agents that mean is over.
      - name: counts_from
        data_type: TIMESTAMP
        description: The first moment at which this version counts.
      - name: counts_until
        data_type: TIMESTAMP
        description: When a correction, sample or variant replaced it, if one has.
