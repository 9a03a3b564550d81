import pytest
from storage import new_ledger

from kobo.ledger.reading import IMPORT
from kobo.ledger.verify import verify
from kobo.records.ledger_schema import QUESTION


@pytest.fixture
def ledger(tmp_path):
    ledger = new_ledger(tmp_path)
    for entry in range(3):
        with ledger.write(IMPORT) as writer:
            writer.append_past_rules(
                QUESTION, [{"question": f"q{entry}{row}", "text": "Up?"} for row in range(3)]
            )
    return ledger


def tamper(ledger, sql):
    with ledger.change() as connection:
        for statement in sql.split(";"):
            connection.exec_driver_sql(statement)


SWAP = "update records set id = -4 where id = 4; update records set id = 4 where id = 5;"


@pytest.mark.parametrize(
    ("sql", "place"),
    [
        ("update records set body = replace(body, 'Up', 'Down') where id = 5", "Row 5 "),
        ("update records set known_at = '2001-01-01T00:00:00.000000Z' where id = 2", "Row 2 "),
        ("update records set body = null, salt = null, subject = null where id = 7", "Row 7 "),
        ("delete from records where id = 6", "Row 6 is missing from entry 2"),
        (SWAP + "update records set id = 5 where id = -4", "Row 4 "),
        ("update audit_entries set recorded_at = '2001' where id = 2", "Entry 2 has been altered"),
        ("delete from audit_entries where id = 2", "Entry 2 is missing"),
        ("delete from audit_entries where id = 3", "Row 7 belongs to no"),
    ],
)
def test_tampering_is_named_by_its_place(ledger, sql, place):
    assert verify(ledger).is_intact
    tamper(ledger, sql)
    assert place in verify(ledger).problems[0]


def test_a_witness_notices_that_the_end_was_cut_off(ledger):
    with ledger.read() as reader:
        head = reader.head()
    tamper(ledger, "delete from audit_entries where id = 3; delete from records where entry_id = 3")
    assert "Entry 3" in verify(ledger, (head.id, head.hash)).problems[0]
