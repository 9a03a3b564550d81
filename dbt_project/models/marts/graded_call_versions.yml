models:
  - name: graded_call_versions
    description: One row for each version of a graded call, with the span in which it counts. Scores as of a date
      read this.
    data_tests:
      - holds:
          name: a_call_is_at_most_one_observation
          arguments:
            condition: share between 0 and 1
    columns:
      - name: agent
        description: Who made the call.
      - name: question
        description: The question's id.
      - name: variant
        description: The agent's prompt or model version, if it has one.
      - name: made_at
        description: When the call was made (UTC).
      - name: resolved_at
        description: When the result became known (UTC).
      - name: confidence
        description: The stated chance of being right. For a probability, that of the side it favours.
      - name: grade
        description: 1 for right, 0 for wrong, or anything between.
      - name: regime
        description: The last market regime known when the call was made, or unknown.
      - name: domain
        description: 'Context: the domain.'
      - name: sector
        description: 'Context: the sector.'
      - name: metric_type
        description: 'Context: what is measured.'
      - name: time_horizon
        description: 'Context: how far ahead.'
      - name: company_size
        description: 'Context: the company''s size.'
      - name: growth_stage
        description: 'Context: the company''s stage.'
      - name: tags
        description: The user's own context, as a JSON object.
      - name: samples
        description: How many tries the grade is the mean of.
      - name: share
        description: 'How much of one observation the call is: under 1 where it overlaps the agent''s other calls
          on the symbol, or stands beside its other variants.'
      - name: is_doubtful
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: question_accuracy
        description: The mean grade on the question when this version began to count.
      - name: question_calls
        description: How many agents that mean is over.
      - name: counts_from
        description: The first moment at which this version counts.
      - name: counts_until
        description: When a correction, sample or variant replaced it, if one has.
