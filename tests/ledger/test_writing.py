import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from storage import configure, new_ledger

from kobo.base.clock import stamp, to_utc
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.reading import IMPORT
from kobo.ledger.store import Ledger, open_ledger
from kobo.ledger.undo import undo
from kobo.ledger.verify import verify
from kobo.records.ledger_schema import CALL, OUTCOME, QUESTION

NOW = stamp(to_utc("2026-06-01"))
MADE = stamp(to_utc("2026-01-05"))


@pytest.fixture
def ledger(tmp_path):
    return new_ledger(tmp_path, lambda: to_utc(NOW))


def call(question="q", answer="up"):
    return {"question": question, "agent": "a", "made_at": MADE, "answer": answer}


def write(ledger, kind, *records, **options):
    with ledger.write(IMPORT) as writer:
        writer.append_past_rules(kind, records, **options)
    return writer.receipt


def current(ledger, kind):
    with ledger.read() as reader:
        return reader.current(kind)


def test_the_same_rows_twice_change_nothing(ledger):
    write(ledger, CALL, call())
    receipt = write(ledger, CALL, call())
    assert (receipt.entry_id, receipt.unchanged) == (None, {"call": 1})


def test_a_first_version_is_known_when_it_happened_and_a_correction_when_recorded(ledger):
    write(ledger, CALL, call())
    write(ledger, CALL, call(answer="down"))
    with ledger.read() as reader:
        [versions] = reader.versions(CALL).values()
    assert [(each.known_at, each.fields["answer"]) for each in versions] == [(MADE, "up"), (NOW, "down")]


def test_an_old_log_does_not_take_back_a_correction_unless_asked(ledger):
    write(ledger, CALL, call())
    write(ledger, CALL, call(answer="down"))
    assert write(ledger, CALL, call()).outdated == {"call": 1}
    assert current(ledger, CALL) == [call(answer="down")]
    write(ledger, CALL, call(), can_restore=True)
    assert current(ledger, CALL) == [call()]


def test_two_files_can_each_add_fields_to_a_question(ledger):
    write(ledger, QUESTION, {"question": "q", "domain": "SPY"})
    receipt = write(ledger, QUESTION, {"question": "q", "text": "Up?"})
    assert not receipt.corrected
    assert current(ledger, QUESTION) == [{"question": "q", "domain": "SPY", "text": "Up?"}]


def test_a_failed_write_leaves_nothing(ledger):
    with pytest.raises(RuntimeError), ledger.write(IMPORT) as writer:
        writer.append_past_rules(CALL, [call()])
        raise RuntimeError
    assert current(ledger, CALL) == []


def test_undoing_a_correction_brings_back_the_first_version(ledger):
    write(ledger, OUTCOME, {"question": "q", "outcome": "up"})
    undo(ledger, write(ledger, OUTCOME, {"question": "q", "outcome": "down"}).entry_id)
    assert current(ledger, OUTCOME) == [{"question": "q", "outcome": "up"}]
    assert verify(ledger).is_intact


def test_undo_keeps_rows_that_a_later_import_also_held(ledger):
    first = write(ledger, CALL, call("q1"), call("q2")).entry_id
    second = write(ledger, CALL, call("q2"), call("q3")).entry_id
    undo(ledger, first)
    assert current(ledger, CALL) == [call("q2"), call("q3")]
    undo(ledger, second)
    assert current(ledger, CALL) == []


@pytest.mark.parametrize(("entry", "message"), [(1, "already"), (2, "cannot be"), (9, "no entry 9")])
def test_undo_refuses_what_it_cannot_take_back(ledger, entry, message):
    undo(ledger, write(ledger, CALL, call()).entry_id)
    with pytest.raises(KoboError, match=message):
        undo(ledger, entry)


def test_writers_at_once_share_one_chain(tmp_path):
    folder = configure(Folder(tmp_path))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: write(open_ledger(folder), CALL, call(f"q{number % 9}")), range(18)))
    found = verify(open_ledger(folder))
    assert (found.is_intact, found.rows, found.entries) == (True, 9, 9)


def test_an_id_of_any_length_is_found_again_and_a_reader_sees_one_moment(ledger):
    long = secrets.token_hex(5000)
    write(ledger, CALL, call(long))
    with ledger.read() as reader:
        assert reader.current(CALL, [long, "a\0b"]) == [call(long)]
        write(ledger, CALL, call("later"))
        assert reader.current(CALL) == [call(long)]


def test_a_file_that_is_no_ledger_is_refused_untouched(tmp_path):
    path = tmp_path / "ledger.sqlite"
    path.write_text("not a database, but somebody's notes" * 10)
    with pytest.raises(KoboError, match="Cannot use the ledger"):
        Ledger(path)
    assert path.read_text().startswith("not a database")


def test_subjects_are_found_by_a_field_and_not_by_words_in_another(importer):
    importer.load(
        "questions",
        "question,symbol,horizon_days,convene,tags\nreal,X,1,yes,\ntagged,,,no,symbol=X|convene=true",
    )
    with importer.ledger.read() as reader:
        assert reader.subjects_with(QUESTION, "symbol") == {"real"}
        assert reader.subjects_with(QUESTION, "convene", True) == {"real"}
        assert reader.subjects_with(QUESTION, "convene") == {"real", "tagged"}
