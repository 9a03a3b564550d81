models:
  - name: stg_calls
    description: One row for each version of a call.
    columns:
      - name: row_id
        data_type: BIGINT
        description: The ledger row.
      - name: question
        data_type: VARCHAR
        description: The question's id.
      - name: agent
        data_type: VARCHAR
        description: Who made the call.
      - name: variant
        data_type: VARCHAR
        description: The agent's prompt or model version, or empty text.
      - name: sample_key
        data_type: VARCHAR
        description: The sample, or empty text, so that it can be joined on.
      - name: time_key
        data_type: TIMESTAMP
        description: made_at, or -infinity for an undated call, so that it can be joined on.
      - name: sample
        data_type: VARCHAR
        description: Which of several tries this is, if it is one.
      - name: made_at
        data_type: TIMESTAMP
        description: When the call was made (UTC).
      - name: is_undated
        data_type: BOOLEAN
        description: Whether its file gave no date, so that made_at is its import.
      - name: answer
        data_type: VARCHAR
        description: The answer as it was written.
      - name: confidence
        data_type: DOUBLE
        description: The stated chance of being right.
      - name: probability
        data_type: DOUBLE
        description: The stated chance of yes.
      - name: probabilities
        data_type: VARCHAR
        description: The stated chance of each option, as a JSON object.
      - name: estimate
        data_type: DOUBLE
        description: The number that the agent expects.
      - name: quantiles
        data_type: VARCHAR
        description: The forecast's value at each level, as a JSON object.
      - name: cost_usd
        data_type: DOUBLE
        description: What the call cost, in US dollars.
      - name: latency_seconds
        data_type: DOUBLE
        description: How long the call took.
      - name: tags
        data_type: VARCHAR
        description: The user's own context, as a JSON object.
      - name: transcript_row
        data_type: BIGINT
        description: The ledger row that holds the call's prompt and response, if it has both.
      - name: status
        data_type: VARCHAR
        description: answered, abstained or failed.
      - name: origin
        data_type: VARCHAR
        description: live, imported or replay.
      - name: import_entry
        data_type: BIGINT
        description: The ledger entry that imported the call, as `kobo log` lists it. Empty if it came from no file.
      - name: is_rule_based
        data_type: BOOLEAN
        description: Whether fixed rules made the call, so that it counts even as a replay.
      - name: valid_from
        data_type: TIMESTAMP
        description: When this version came into force; -infinity for a first version.
