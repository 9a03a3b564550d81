select
    question,
    agent,
    variant,
    sample,
    made_at,
    is_undated,
    answer,
    choice,
    confidence,
    probability,
    {{ call_amounts() | join(", ") }},
    tags,
    is_market,
    has_stray_outcome,
    status,
    origin,
    import_entry,
    state,
    resolved_at,
    grade,
    grade_source,
    is_doubtful,
    market_return,
    signed_return,
    transcript_row
from {{ ref("int_call_versions") }}
where valid_to = 'infinity'
order by made_at, question, agent, variant, sample
