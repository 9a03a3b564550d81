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
from {{ source("ledger", "raw_decisions") }}
