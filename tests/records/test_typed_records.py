import re
from pathlib import Path

from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.typed_records import Call, Decision, Outcome, Question, Review

MACROS = Path(__file__).parents[2] / "dbt_project" / "macros"
RECORDS = {
    "calls": Call,
    "questions": Question,
    "decisions": Decision,
    "outcomes": Outcome,
    "reviews": Review,
}


def returned_by(macro, file):
    body = (MACROS / file).read_text().partition(f"macro {macro}()")[2].partition("endmacro")[0]
    return re.findall(r'"(\w+)"', body)


def test_a_file_has_a_column_for_each_field_under_the_same_rule():
    for kind, record in RECORDS.items():
        columns = RECORD_SCHEMAS[kind].columns
        for name, rule in record.rules().items():
            assert (name not in columns) if rule.is_internal else (columns[name].type == rule.name)


def test_dbt_carries_every_amount_of_a_call_and_every_dimension_of_a_question():
    assert returned_by("call_amounts", "call_amounts.sql") == Call.amounts()
    assert returned_by("context_dimensions", "versions.sql") == list(CONTEXT_DIMENSIONS)
    assert set(CONTEXT_DIMENSIONS) < Question.rules().keys()
