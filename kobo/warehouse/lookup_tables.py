"""Tables through which dbt applies the rules that are written in Python, so that each rule exists once."""

import hashlib
from pathlib import Path

import pyarrow as pa

from kobo.records import answer_matching, question_kinds, written_numbers
from kobo.records.question_ids import aliases_of
from kobo.warehouse.store import Warehouse

_SPELLINGS = pa.schema(
    [
        *((name, pa.string()) for name in ("text", "choice", "signal", "no_result")),
        *((name, pa.bool_()) for name in ("is_market_word", "is_yes_or_no")),
        ("number", pa.float64()),
    ]
)
_NEW_ANSWERS = """
    select answer from raw_calls where row_id > $row
    union select outcome from raw_outcomes where row_id > $row
    union select action from raw_decisions where row_id > $row
    union select final_answer from raw_reviews where row_id > $row
    union select unnest(options::varchar[]) from raw_questions where row_id > $row
    union select unnest(json_keys(probabilities)) from raw_calls where row_id > $row
    except select text from answer_spellings
"""
_NEW_OPTIONS = """
    select options::varchar[] from raw_questions where row_id > $row and options is not null
    except select options from option_lists
"""
# With a horizon of 0, a call before the open and one after the close are about different days.
_MARKET_QUESTIONS = """
    select
        question,
        question in (select question from raw_decisions),
        question in (select question from raw_outcomes)
    from raw_questions
    group by question
    having count(symbol) > 0 and max(horizon_days) > 0
    order by min(row_id)
"""


def spelling_version() -> str:
    """A hash of the rules' source, so that a warehouse which was filled under other rules is rebuilt."""
    modules = (answer_matching, question_kinds, written_numbers)
    return hashlib.sha256(b"".join(Path(str(each.__file__)).read_bytes() for each in modules)).hexdigest()


def spell_new_answers(warehouse: Warehouse, after_row: int) -> None:
    """Add to `answer_spellings` the texts of the ledger's rows after this one."""
    connection = warehouse.connection
    if not after_row:
        connection.register("spelled", _SPELLINGS.empty_table())
        connection.execute("create or replace table answer_spellings as from spelled")
    texts = [text for (text,) in connection.execute(_NEW_ANSWERS, {"row": after_row}).fetchall() if text]
    rules = (
        answer_matching.as_choice,
        answer_matching.signal_of,
        answer_matching.no_result,
        answer_matching.is_market_word,
        answer_matching.is_yes_or_no,
        written_numbers.number_in,
    )
    columns = [texts, *([rule(text) for text in texts] for rule in rules)]
    connection.register("spelled", pa.table(columns, schema=_SPELLINGS))
    connection.execute("insert into answer_spellings from spelled")
    connection.unregister("spelled")


def describe_new_options(warehouse: Warehouse, after_row: int) -> None:
    """Add to `option_lists` the lists of options in the ledger's rows after this one."""
    connection = warehouse.connection
    if not after_row:
        connection.execute(
            "create or replace table option_lists (options varchar[], implied_kind varchar, is_literal bool)"
        )
    lists = [options for (options,) in connection.execute(_NEW_OPTIONS, {"row": after_row}).fetchall()]
    described = {
        "options": pa.array(lists, pa.list_(pa.string())),
        "implied_kind": pa.array([question_kinds.kind_of({"options": each}) for each in lists], pa.string()),
        # Options such as 3.1 and 3.10 can only be told apart as they are written.
        "is_literal": pa.array(
            [len({*map(answer_matching.as_choice, each)}) < len(each) for each in lists], pa.bool_()
        ),
    }
    connection.register("described", pa.table(described))
    connection.execute("insert into option_lists from described")
    connection.unregister("described")


def link_aliases(warehouse: Warehouse) -> bool:
    """Write `question_aliases`: a market question that is stored under several ids goes by the first.

    Two ids that each have a decision, or each an outcome, stay apart, since one would be lost.
    Returns whether a link that stood before is gone.
    """
    sql = "select alias, question from question_aliases"
    before = warehouse.connection.execute(sql).fetchall() if warehouse.has("question_aliases") else []
    groups: dict[str, list[tuple[str, bool, bool]]] = {}
    for row in warehouse.connection.execute(_MARKET_QUESTIONS).fetchall():
        groups.setdefault(aliases_of(row[0])[0], []).append(row)
    aliases: list[str] = []
    firsts: list[str] = []
    for group in groups.values():
        names, are_decided, are_resolved = zip(*group, strict=True)
        if sum(are_decided) < 2 and sum(are_resolved) < 2:
            aliases += names[1:]
            firsts += [names[0]] * len(names[1:])
    warehouse.connection.execute(
        "create or replace table question_aliases as "
        "select unnest(?::varchar[]) as alias, unnest(?::varchar[]) as question",
        [aliases, firsts],
    )
    return not set(before) <= set(zip(aliases, firsts, strict=True))
