select
    row_id,
    question,
    text,
    options::varchar[] as options,
    listings.goes_by as symbol,
    horizon_days,
    kind,
    tolerance,
    unit,
    resolve_by,
    is_regraded,
    tags::varchar as tags,
    {{ context_columns("raw") }},
    {{ valid_from("raw_questions", "question") }} as valid_from
from {{ under_one_id("raw_questions") }}
left join {{ source("ledger", "symbol_listings") }} as listings on listings.symbol = raw.symbol
