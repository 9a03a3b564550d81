select
    row_id,
    symbol,
    date,
    open,
    close,
    adjusted,
    basis,
    published_at as closed_at,
    published_at - interval '6 hours 30 minutes' as opened_at,
    {{ valid_from("raw_prices", "symbol, date") }} as valid_from
from {{ source("ledger", "raw_prices") }}
