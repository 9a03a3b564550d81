models:
  - name: graded_calls
    description: One row for each question, agent and variant that has a grade today. Its samples are averaged.
    data_tests:
      - grain:
          arguments:
            columns:
              - question
              - agent
              - variant
      - holds:
          name: grades_are_shares
          arguments:
            condition: grade is not null and grade between 0 and 1
    columns:
      - name: question
        description: The question's id.
        config: {meta: {is_promised: true}}
      - name: agent
        description: Who made the call.
        config: {meta: {is_promised: true}}
      - name: variant
        description: The agent's prompt or model version, if it has one.
        config: {meta: {is_promised: true}}
      - name: made_at
        description: When the call was made (UTC).
        config: {meta: {is_promised: true}}
      - name: resolved_at
        description: When the result became known (UTC).
        config: {meta: {is_promised: true}}
      - name: confidence
        description: The stated chance of being right. For a probability, that of the side it favours.
        config: {meta: {is_promised: true}}
      - name: grade
        description: 1 for right, 0 for wrong, or anything between.
        config: {meta: {is_promised: true}}
      - name: regime
        description: The last market regime known when the call was made, or unknown.
        config: {meta: {is_promised: true}}
      - name: context
        description: The question's context and the call's tags, as a JSON object.
        config: {meta: {is_promised: true}}
      - name: samples
        description: How many tries the grade is the mean of.
        config: {meta: {is_promised: true}}
      - name: cost_usd
        description: The mean cost of a try, in US dollars.
        config: {meta: {is_promised: true}}
      - name: latency_seconds
        description: The mean time that a try took.
        config: {meta: {is_promised: true}}
      - name: answer
        description: The answer as it was written. Of several samples, the commonest.
      - name: choice
        description: 'The answer in one spelling: up, down, neutral, yes, no, or its plain form.'
      - name: answer_grade
        description: The grade of that answer, which differs from the mean where samples disagree.
      - name: probability
        description: The stated chance of yes.
      - name: grade_source
        description: imported, outcome or prices.
      - name: is_doubtful
        description: An imported grade that contradicts another grade of the same answer, the outcome or the prices.
      - name: share
        description: 'How much of one observation the call is: under 1 where it overlaps the agent''s other calls
          on the symbol, or stands beside its other variants.'
      - name: symbol
        description: The ticker whose prices settle the question.
      - name: signed_return
        description: The return of holding the side taken over the window.
      - name: tags
        description: The user's own context, as a JSON object.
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
