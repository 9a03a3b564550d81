select
    row_id,
    symbol,
    date,
    open,
    close,
    adjusted,
    basis,
    closed_at,
    opened_at,
    previous_closed_at,
    has_minor_unit and is_jump_real is not true as may_change_unit,
    {{ valid_from("raw_prices", "symbol, date") }} as valid_from
from {{ source("ledger", "raw_prices") }}
-- With no known exchange a price has no hours, and so settles nothing.
join {{ source("ledger", "symbol_listings") }} using (symbol)
join {{ source("ledger", "trading_hours") }} using (exchange, date)
