"""The tables that a load writes, with the type and meaning of each column."""

from typing import NamedTuple

from kobo.records.field_meanings import FIELD_MEANINGS
from kobo.records.ledger_schema import WAREHOUSE_TYPES, RecordType

SQL_TYPES = {
    "text": "VARCHAR",
    "number": "DOUBLE",
    "integer": "INTEGER",
    "boolean": "BOOLEAN",
    "time": "TIMESTAMP",
    "date": "DATE",
    "json": "JSON",
}


class RawColumn(NamedTuple):
    name: str
    sql_type: str
    description: str


class RawTable(NamedTuple):
    description: str
    columns: list[RawColumn]


def raw_table(record_type: RecordType) -> str:
    return f"raw_{record_type.name}s"


def _of_records(record_type: RecordType) -> RawTable:
    return RawTable(
        f"Every standing version of each {record_type.name.replace('_', ' ')} in the ledger.",
        [
            RawColumn("row_id", "BIGINT", "The ledger's row."),
            RawColumn("entry_id", "BIGINT", "The ledger's entry that wrote it, as `kobo log` lists it."),
            RawColumn("known_at", "TIMESTAMP", "Its own date if it has one, else when it was recorded."),
            RawColumn("is_correction", "BOOLEAN", "Whether it changes what an earlier row said."),
            *(
                RawColumn(name, SQL_TYPES[stored_as], FIELD_MEANINGS.get(name, ""))
                for name, stored_as in record_type.fields.items()
            ),
        ],
    )


RAW_TABLES = {
    "run_context": RawTable(
        "One row: the moment and the ledger entry that this refresh computes for.",
        [
            RawColumn("now", "TIMESTAMP", "The moment that every step takes as the present."),
            RawColumn("entry_id", "BIGINT", "The last ledger entry that was loaded."),
            RawColumn("entry_hash", "VARCHAR", "That entry's hash."),
            RawColumn("layout", "VARCHAR", "The raw tables' layout. When it changes they are rebuilt."),
            RawColumn("models", "VARCHAR", "The version of the dbt models."),
            RawColumn("graded_through_row", "BIGINT", "The last row whose grades stand. 0 grades all again."),
            RawColumn("graded_at", "TIMESTAMP", "When those grades were made."),
            RawColumn("count_replays", "BOOLEAN", "The setting credibility.count_replays."),
            RawColumn("max_gap_days", "BIGINT", "The setting market.max_gap_days."),
            RawColumn("unit_jump", "DOUBLE", "The setting market.unit_jump."),
            RawColumn("default_tolerance", "DOUBLE", "The setting numbers.tolerance."),
        ],
    ),
    "raw_imports": RawTable(
        "The ledger entries that were imports of files.",
        [RawColumn("entry_id", "BIGINT", "The entry, as `kobo log` lists it.")],
    ),
    "answer_spellings": RawTable(
        "Each answer and outcome as it was written, and the spelling that it is graded by.",
        [
            RawColumn("text", "VARCHAR", "The answer as it was written."),
            RawColumn("choice", "VARCHAR", "Its plain form, without case, spacing or wrapping marks."),
            RawColumn("signal", "VARCHAR", "The side that it takes on a market, if any: buy is up."),
            RawColumn("no_result", "VARCHAR", "void or pending, if it says that there is no result."),
            RawColumn("is_market_word", "BOOLEAN", "Whether it is a word such as buy or bullish."),
            RawColumn("is_yes_or_no", "BOOLEAN", "Whether it means yes or no."),
            RawColumn("number", "DOUBLE", "The number that it is, if it is one."),
        ],
    ),
    "option_lists": RawTable(
        "Each list of options, with the kind of question that it implies.",
        [
            RawColumn("options", "VARCHAR[]", "The options, as a question lists them."),
            RawColumn("implied_kind", "VARCHAR", "choice or market."),
            RawColumn("is_literal", "BOOLEAN", "Whether only their spelling tells them apart: 3.1 and 3.10."),
        ],
    ),
    "question_aliases": RawTable(
        "Ids of market questions that are also stored under an earlier id, which they go by.",
        [
            RawColumn("alias", "VARCHAR", "The later id."),
            RawColumn("question", "VARCHAR", "The id that the question goes by."),
        ],
    ),
    "symbol_listings": RawTable(
        "Each symbol as it was written, with the spelling that it goes by and its exchange.",
        [
            RawColumn("symbol", "VARCHAR", "The symbol of a question or a price."),
            RawColumn("goes_by", "VARCHAR", "The spelling that has its prices: BRK.B may go by BRK-B."),
            RawColumn("exchange", "VARCHAR", "Its calendar or stated hours. Empty if they are not known."),
            RawColumn("has_minor_unit", "BOOLEAN", "Whether it may be quoted in a unit such as pence."),
            RawColumn("last_price_date", "DATE", "The day of its last price."),
        ],
    ),
    "trading_hours": RawTable(
        "Each exchange's open and close, on every day for which it has a price.",
        [
            RawColumn("exchange", "VARCHAR", "The exchange, as in symbol_listings."),
            RawColumn("date", "DATE", "The trading day."),
            RawColumn("opened_at", "TIMESTAMP", "When trading began."),
            RawColumn("closed_at", "TIMESTAMP", "When it ended, and the day's prices became known."),
            RawColumn("previous_closed_at", "TIMESTAMP", "The close of the trading day before."),
            RawColumn("is_open", "BOOLEAN", "False if the calendar has no trading on that day."),
        ],
    ),
    **{raw_table(each): _of_records(each) for each in WAREHOUSE_TYPES.values()},
}
