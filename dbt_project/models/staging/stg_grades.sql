select
    row_id,
    question,
    agent,
    coalesce(variant, '') as variant,
    made_at,
    correct,
    {{ stated_resolution() }} as resolved_at,
    least(known_at, redated_at) as known_at,
    {{ valid_from("raw_grades", "question, agent, variant, made_at") }} as valid_from
from {{ source("ledger", "raw_grades") }}
left join {{ redatings("raw_grades", ["question", "agent", "variant", "made_at"], "correct") }} using (row_id)
