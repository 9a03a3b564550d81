import io
import zipfile

import pandas as pd
import pytest

from kobo.base.errors import KoboError
from kobo.importers.files import limits
from kobo.importers.python_arguments import record
from kobo.records.limits import MAX_ROW_CHARACTERS

HEADER = "question,agent,made_at,answer\n"
LONG = "x" * MAX_ROW_CHARACTERS


def nested(depth):
    return '[{"question": "q", "note": ' + "[" * depth + "]" * depth + "}]"


def test_a_file_beyond_the_limit_is_refused_unread(importer):
    with (path := importer.folder / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    assert "larger than the limit of 1,000,000,000 bytes" in importer.refusal("calls", path)


def test_a_small_file_that_unpacks_to_too_much_is_refused(importer, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**5)
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**6)
    for data in (book.getvalue(), pd.DataFrame({"question": ["q"] * 10**5}).to_parquet()):
        assert len(data) < 10**4 and "unpacks to more than the limit" in importer.refusal("questions", data)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", f"question,text\nq,a\nr,{LONG}\n", "line 3 is longer than the limit of 10,000,000"),
        ("a.csv", f"question,text\rq,a\rr,{LONG}\r", "line 3 is longer"),
        ("a.csv", f'question,text\nr,"{LONG[:999]}\n{LONG[999:]}"\n', "line 2 is longer"),
        ("a.json", f'[{{"question": "q", "text": "{LONG}"}}]', "record 1 is longer"),
        ("a.csv", "question" + ",c" * 2000 + "\nq\n", "limit of 2,000 columns"),
        ("a.jsonl", "".join(f'{{"k{key}": 1}}\n' for key in range(2001)), "limit of 2,000 columns"),
        ("a.json", nested(51), "record 1 is nested deeper than the limit of 50"),
        ("a.json", nested(10**5), "is nested deeper than the limit of 50"),
        ("a.jsonl", f'{{"question": "q"}}\n{nested(10**5)[1:-1]}', "line 2 is nested deeper"),
    ],
    ids=range(9),
)
def test_each_limit_is_named(importer, name, text, said):
    assert said in importer.refusal("questions", text, name)


def test_what_is_just_inside_the_limits_is_taken(importer):
    assert importer.load("questions", nested(50), "a.json").rows == 1
    assert importer.load("questions", f"question,text\nq,{LONG[2:]}\nr,b\n").rows == 2


def test_a_record_from_python_meets_the_same_limits(importer):
    cycle = {}
    cycle["self"] = cycle
    for values, said in (({"text": LONG}, "longer than the limit"), ({"context": cycle}, "nested deeper")):
        with pytest.raises(KoboError, match=said):
            record(importer.ledger, "questions", {"question": "q", **values})


def test_agents_on_a_question_are_counted_with_those_stored(importer):
    importer.load("calls", HEADER + "".join(f"q,a{number},2024-01-02,yes\n" for number in range(1000)))
    assert importer.load("calls", HEADER + "q,a7,2024-01-03,no\n").receipt.added["call"] == 1
    assert "limit of 1,000 agents" in importer.refusal("calls", HEADER + "q,another,2024-01-02,yes\n")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("outcomes", {"pnl": 1e308}),
        ("outcomes", {"pnl": -2e18}),
        ("decisions", {"action": "buy", "size": 1e308}),
        ("decisions", {"action": "buy", "weights": '{"a": 1e308}'}),
        ("calls", {"agent": "a", "answer": "up", "cost_usd": 1e308}),
        ("calls", {"agent": "a", "answer": "up", "latency_seconds": 10**30}),
    ],
)
def test_an_amount_that_sums_could_not_hold_is_refused_from_a_file_and_from_python(importer, kind, values):
    text = pd.DataFrame([{"question": "q", "date": "2024-01-02", **values}]).to_csv(index=False)
    assert "is too large: the limit is 1e+18" in importer.refusal(kind, text)
    with pytest.raises(KoboError, match=r"is too large: the limit is 1e\+18"):
        record(importer.ledger, kind, {"question": "q", **values})


def test_prices_that_would_give_an_infinite_return_are_refused_and_a_large_pnl_is_not(importer):
    for close, said in (("1e308", "too large"), ("1e-308", "too small")):
        assert said in importer.refusal("prices", f"date,close\n2024-01-02,{close}\n", symbol="X")
    record(importer.ledger, "outcomes", {"question": "q", "pnl": -1e18})
    assert importer.column("outcome", "pnl") == [-1e18]
