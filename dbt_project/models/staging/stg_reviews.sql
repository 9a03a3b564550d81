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
    coalesce(task_type, if(task is null, 'call', 'general')) as task_type,
    was_flagged,
    {{ valid_from("raw_reviews", "question, task, agent, reviewed_at") }} as valid_from
from {{ under_one_id("raw_reviews") }}
