select
    row_id,
    question,
    outcome,
    pnl,
    {{ stated_resolution() }} as resolved_at,
    known_at,
    {{ valid_from("raw_outcomes", "question") }} as valid_from
from {{ source("ledger", "raw_outcomes") }}
