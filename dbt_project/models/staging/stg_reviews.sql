select
    row_id,
    question,
    task,
    agent,
    verdict,
    reviewed_at,
    reviewer,
    reason,
    final_answer,
    rating,
    edit_seconds,
    {{ valid_from("question, task, agent, reviewed_at") }} as valid_from
from {{ source("ledger", "raw_reviews") }}
