select
    question,
    agent,
    variant,
    made_at,
    answer,
    choice,
    confidence,
    probability,
    status,
    origin,
    state,
    resolved_at,
    grade,
    grade_source,
    is_doubtful,
    market_return,
    signed_return
from {{ ref("int_call_versions") }}
where valid_to = 'infinity'
order by made_at, question, agent, variant
