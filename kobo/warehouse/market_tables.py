"""Tables through which dbt knows each symbol's exchange and hours.

The times are worked out at each load, and not read from the ledger. So a stated exchange, or a mended
calendar, also applies to the prices that are already stored.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from kobo.market.exchanges import exchange_of, has_minor_unit
from kobo.market.hours import exchange_named
from kobo.market.publication import publication_time
from kobo.records.symbol_spellings import spellings_of
from kobo.settings import MarketSettings
from kobo.warehouse.raw_columns import RAW_TABLES
from kobo.warehouse.store import Warehouse

_ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
}
# Those with prices come first, and then the oldest.
_SYMBOLS = """
    select symbol, max(date) as last_date
    from (
        select symbol, row_id, date from raw_prices
        union all
        select symbol, row_id, null from raw_questions
    )
    where symbol is not null
    group by symbol
    order by last_date is null, min(row_id)
"""
_PRICED_DAYS = """
    select distinct exchange, date from raw_prices join symbol_listings using (symbol)
    where exchange is not null
    order by all
"""


def list_symbols(warehouse: Warehouse, settings: MarketSettings) -> bool:
    """Write `symbol_listings` and `trading_hours`. Returns whether something that they said has changed."""
    last_dates = dict(warehouse.connection.execute(_SYMBOLS).fetchall())
    firsts: dict[str, str] = {}
    listings = []
    for symbol, last_date in last_dates.items():
        first = firsts.setdefault(spellings_of(symbol)[0], symbol)
        # Two spellings that each have prices stay apart, since their adjustments may differ.
        goes_by = symbol if last_date else first
        name = exchange_of(goes_by, settings.exchanges)
        listings.append((symbol, goes_by, name, has_minor_unit(goes_by, name), last_dates[goes_by]))
    has_moved = _replace(warehouse, "symbol_listings", listings, "* exclude (last_price_date)")
    hours = []
    for name, day in warehouse.connection.execute(_PRICED_DAYS).fetchall():
        exchange = exchange_named(name)
        hours.append(
            (name, day, *exchange.hours_on(day), exchange.close_before(day), exchange.is_open_on(day))
        )
    return _replace(warehouse, "trading_hours", hours, "*") or has_moved


def time_market_values(warehouse: Warehouse, after_row: int) -> None:
    """Give the market values after this row their publication times, whatever times they were stored with."""
    connection = warehouse.connection
    sql = "select row_id, series, date, is_monthly from raw_market_values where row_id > ?"
    if rows := connection.execute(sql, [after_row]).fetchall():
        moments = pa.array([publication_time(*row[1:]) for row in rows], pa.timestamp("us"))
        connection.register("timed", pa.table({"row_id": [row[0] for row in rows], "moment": moments}))
        connection.execute(
            "update raw_market_values "
            "set published_at = moment, known_at = if(is_correction, known_at, moment) "
            "from timed where timed.row_id = raw_market_values.row_id and published_at <> moment"
        )
        connection.unregister("timed")


def _replace(warehouse: Warehouse, table: str, rows: Iterable[Sequence[Any]], compared: str) -> bool:
    """Write the table, and return whether it had a row that is now gone or differs in these columns."""
    schema = pa.schema([(each.name, _ARROW_TYPES[each.sql_type]) for each in RAW_TABLES[table].columns])
    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    connection = warehouse.connection
    connection.register("listed", pa.table(columns, schema=schema))
    lost = f"select {compared} from {table} except select {compared} from listed limit 1"
    has_changed = warehouse.has(table) and bool(connection.execute(lost).fetchall())
    connection.execute(f"create or replace table {table} as from listed")
    connection.unregister("listed")
    return has_changed
