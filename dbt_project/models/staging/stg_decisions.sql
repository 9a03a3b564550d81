select
    row_id,
    question,
    action,
    decided_at,
    decided_by,
    size,
    weights::varchar as weights,
    risk,
    pnl,
    {{ valid_from("raw_decisions", "question") }} as valid_from
from {{ under_one_id("raw_decisions") }}
