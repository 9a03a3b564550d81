select
    row_id,
    question,
    agent,
    coalesce(variant, '') as variant,
    made_at,
    answer,
    confidence,
    probability,
    coalesce(status, 'answered') as status,
    coalesce(origin, if(entry_id in (from {{ source("ledger", "raw_imports") }}), 'imported', 'live')) as origin,
    coalesce(is_rule_based, false) as is_rule_based,
    {{ valid_from("raw_calls", "question, agent, variant, made_at") }} as valid_from
from {{ source("ledger", "raw_calls") }}
