models:
  - name: graded_calls
    description: One row for each question, agent and variant that has a grade today. Its samples are averaged.
    config:
      meta:
        highlights:
          order: resolved_at desc, question, agent
          figures:
            mean grade: avg(grade)
            doubtful grades: count_if(is_doubtful)
    data_tests:
      - grain:
          name: one_row_for_each_question_agent_and_variant
          arguments: {columns: [question, agent, variant]}
      - holds:
          name: grades_are_shares
          arguments:
            condition: grade is not null and grade between 0 and 1
    columns:
      - name: question
        data_type: VARCHAR
        description: The question's id.
        config: {meta: {is_promised: true}}
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
        config: {meta: {is_promised: true}}
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, if it has one.
        config: {meta: {is_promised: true}}
      - name: made_at
        data_type: TIMESTAMP
        description: When the call was made (UTC).
        config: {meta: {is_promised: true}}
      - name: resolved_at
        data_type: TIMESTAMP
        description: When the result became known (UTC).
        config: {meta: {is_promised: true}}
      - name: confidence
        data_type: DOUBLE
        description: The stated chance of being right. For a probability, that of the side it favours.
        config: {meta: {is_promised: true}}
      - name: grade
        data_type: DOUBLE
        description: 1 for right, 0 for wrong, or anything between.
        config: {meta: {is_promised: true}}
      - name: regime
        data_type: VARCHAR
        description: The last market regime known when the call was made, or unknown.
        config: {meta: {is_promised: true}}
      - name: context
        data_type: VARCHAR
        description: The question's context and the call's tags, as a JSON object.
        config: {meta: {is_promised: true}}
      - name: loss
        data_type: DOUBLE
        description: The Brier score of probabilities, the absolute error of an estimate, or the weighted interval score of quantiles.
        config: {meta: {is_promised: true}}
      - name: samples
        data_type: BIGINT
        description: How many tries the grade is the mean of.
        config: {meta: {is_promised: true}}
      - name: cost_usd
        data_type: DOUBLE
        description: The mean cost of a try, in US dollars.
        config: {meta: {is_promised: true}}
      - name: latency_seconds
        data_type: DOUBLE
        description: The mean time that a try took.
        config: {meta: {is_promised: true}}
      - name: answer
        data_type: VARCHAR
        description: The answer as it was written. Of several samples, the commonest.
      - name: choice
        data_type: VARCHAR
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its plain form.'
      - name: answer_grade
        data_type: DOUBLE
        description: The grade of that answer, which differs from the mean where samples disagree.
      - name: probability
        data_type: DOUBLE
        description: The stated chance of yes.
      - name: probabilities
        data_type: VARCHAR
        description: The stated chance of each option, as a JSON object. Of several samples, one with that answer.
      - name: estimate
        data_type: DOUBLE
        description: The number that it expects. Failing that its median, or the middle of its range.
      - name: brier
        data_type: DOUBLE
        description: The Brier score of its probabilities from 0 to 1, which is half their sum over the options.
      - name: grade_source
        data_type: VARCHAR
        description: imported, outcome or prices.
      - name: is_doubtful
        data_type: BOOLEAN
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: share
        data_type: DOUBLE
        description: "How much of one observation the call is: under 1 where it overlaps the agent's other calls on
          the symbol, or stands beside its other variants."
      - name: symbol
        data_type: VARCHAR
        description: The ticker whose prices settle the question.
      - name: signed_return
        data_type: DOUBLE
        description: The return of holding the side taken over the window.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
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
