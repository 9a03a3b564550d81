"""Files as people save them give the clean file's records, or a message that names the cause."""

import csv
import io
import json
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kobo.base.errors import KoboError

CLEAN = """\
question,agent,made_at,answer,confidence,outcome,resolved_at
q1,NA,2024-01-15T09:30:00Z,up,0.58,up,2024-01-16
q1,007,2024-01-15T10:00:00Z,down,0.7,up,2024-01-16
"q2, café",Zoë,2024-02-03T09:30:00Z,up,1,down,2024-02-04
"""
ROWS = list(csv.reader(io.StringIO(CLEAN)))
RECORDS = [dict(zip(ROWS[0], row, strict=True)) | {"confidence": float(row[4])} for row in ROWS[1:]]
BODY = CLEAN.split("\n", 1)[1]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def typed_frame():
    frame = pd.DataFrame(RECORDS).astype({"confidence": "float32", "agent": "category"})
    return frame.assign(made_at=pd.to_datetime(frame.made_at), resolved_at=pd.to_datetime(frame.resolved_at))


TYPED_ROWS = [
    [q, agent, datetime.fromisoformat(at[:-1]), answer, float(p), outcome, date.fromisoformat(day)]
    for q, agent, at, answer, p, outcome, day in ROWS[1:]
]
VARIANTS = {
    "tabs.tsv": as_text(ROWS, delimiter="\t"),
    "bars.txt": as_text(ROWS, delimiter="|"),
    "european.csv": "sep=;\n" + as_text(ROWS, delimiter=";").replace("0.", "0,"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "unmarked_utf16.csv": CLEAN.encode("utf-16-le"),
    "windows.csv": CLEAN.encode("cp1252"),
    "decomposed.csv": CLEAN.replace("ë", "e\u0308"),
    "titled.csv": f"Our calls\nagent,all\n\n{CLEAN},,,,,,\n\n",
    "joined.csv": CLEAN + CLEAN,
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "synonyms.csv": " Question ID,MODEL,Date,Signal,Confidence ,Actual,Resolved At\n" + BODY,
    "percent_signs.csv": CLEAN.replace("0.58", "58%").replace("0.7", "70 %").replace(",1,", ",100%,"),
    "percentages.csv": CLEAN.replace("0.58", "58").replace("0.7", "70").replace(",1,", ",100,"),
    "day_first.csv": CLEAN.replace("2024-01-16", "16/01/2024").replace("2024-02-04", "04/02/2024"),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "calls": RECORDS}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "typed.parquet": typed_frame().to_parquet(),
    "book.xlsx": as_workbook(Notes=[["Read me"]], Log=[["Our calls"], [], ROWS[0], *TYPED_ROWS]),
}


@pytest.fixture(scope="module")
def clean(new_importer):
    importer = new_importer()
    importer.load("calls", CLEAN)
    return importer.everything()


def test_the_clean_file_keeps_names_as_text_and_dates_at_their_edges(clean):
    assert [call["agent"] for call in clean["call"]] == ["007", "NA", "Zoë"]
    assert clean["call"][1] == {
        "question": "q1",
        "agent": "NA",
        "made_at": "2024-01-15T09:30:00.000000Z",
        "answer": "up",
        "confidence": 0.58,
    }
    assert clean["outcome"][0]["resolved_at"] == "2024-01-16T23:59:59.999999Z"
    assert clean["question"] == []


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_records(importer, clean, name):
    importer.load("calls", VARIANTS[name], name)
    assert importer.everything() == clean


@pytest.mark.parametrize(
    ("agent", "encoding"), [("Аналитик рынка", "cp1251"), ("市場アナリスト", "shift_jis")]
)
def test_a_guessed_encoding_is_shown_and_can_be_named(importer, agent, encoding):
    data = f"question,agent,made_at,answer\nq,{agent},2024-01-01,up\n".encode(encoding)
    assert "--encoding" in importer.load("calls", data, dry_run=True).notices[0]
    importer.load("calls", data, encoding=encoding)
    assert importer.column("call", "agent") == [agent]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "log.csv", "is empty"),
        (CLEAN.split("\n")[0], "log.csv", "no rows"),
        (CLEAN.replace("agent", "bot"), "log.csv", "--map COLUMN=agent"),
        (CLEAN.replace("outcome", "answer"), "log.csv", "two columns named 'answer'"),
        (CLEAN + 'q3,"Ann,2024-01-01\n', "log.csv", "line 5: the quotes"),
        (CLEAN + "q3,Ann,2024-03-01,up,0.", "log.csv", "line 5: the row has 5 of the header's 7"),
        (CLEAN.replace("0.58", "0,58"), "log.csv", "line 2: '2024-01-16' lies beyond the last column"),
        (VARIANTS["lines.jsonl"][:-9], "log.jsonl", 'line 3: \'{"question"'),
        (VARIANTS["list.json"][:-9], "log.json", "not valid JSON"),
        (VARIANTS["book.xlsx"][:900], "log.xlsx", "cannot be read as an Excel workbook"),
        (VARIANTS["typed.parquet"][:900], "log.parquet", "cannot be read as Parquet"),
        (as_workbook(May=ROWS, June=ROWS), "log.xlsx", "--sheet"),
        (json.dumps([RECORDS[0] | {"agent": "\ud800"}]), "log.json", "record 1, column 'agent'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(importer, content, name, cause):
    assert cause in importer.refusal("calls", content, name)


def test_a_sheet_can_be_chosen(importer):
    importer.load("calls", as_workbook(May=ROWS[:2], June=ROWS), "log.xlsx", sheet="May")
    assert importer.column("call", "agent") == ["NA"]


def test_a_line_number_counts_titles_blank_lines_and_breaks_inside_values(importer):
    text = 'Title\n\nquestion,agent,made_at,answer\n"two\nlines",a,2024-01-01,up\n\nq,b,soon,up\n'
    assert "log.csv, line 7, column 'made_at': 'soon' is not a date" in importer.refusal("calls", text)


def test_a_map_renames_and_drops_columns_and_the_rest_are_named(importer):
    text = "question,bot,made_at,answer,outcome,mood\nq,Ann,2024-01-01,up,up,3\n"
    result = importer.load("calls", text, mapping={"Bot": "agent", "outcome": ""})
    assert importer.column("call", "agent") == ["Ann"]
    assert importer.stored("outcome") == []
    assert "'mood'" in result.notices[0]
    assert "no column 'robot'" in importer.refusal("calls", text, mapping={"robot": "agent"})
    assert "Did you mean 'agent'" in importer.refusal("calls", text, mapping={"bot": "agnt"})


def test_beside_a_question_id_the_question_is_its_text(importer):
    importer.load("questions", "question,question_id\nWill it rain?,7\n")
    assert importer.stored("question") == [{"question": "7", "text": "Will it rain?"}]


def test_near_twins_are_pointed_out(importer):
    text = "question,agent,made_at,answer\nq,Ann,2024-01-01,up\nr,ann,2024-01-01,up.\n"
    notices = " ".join(importer.load("calls", text).notices)
    assert "'Ann' and 'ann'" in notices


NAMES = st.text("abNA07 ,;|\"'\n=é語", min_size=1, max_size=8).filter(lambda name: name == name.strip())


@settings(max_examples=25)
@given(st.lists(NAMES, min_size=1, max_size=4, unique=True), st.sampled_from(",;\t|"), st.booleans())
def test_any_name_survives_any_dialect(new_importer, agents, separator, is_utf16):
    rows = [["agent", "question", "made_at", "answer"], *([each, "q", "2024-01-01", "up"] for each in agents)]
    importer = new_importer()
    importer.load("calls", as_text(rows, delimiter=separator).encode("utf-16" if is_utf16 else "utf-8"))
    assert sorted(importer.column("call", "agent")) == sorted(agents)


@pytest.fixture(scope="module")
def shared_desk(new_importer):
    return new_importer()


@settings(max_examples=150)
@given(st.sampled_from(sorted(VARIANTS)), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(shared_desk, name, place, lost, noise):
    data = VARIANTS[name].encode() if isinstance(VARIANTS[name], str) else VARIANTS[name]
    cut = int(place * len(data))
    try:
        result = shared_desk.load("calls", data[:cut] + noise + data[cut + lost :], name, dry_run=True)
    except KoboError as error:
        assert name in str(error)
    else:
        assert result.receipt.added["call"] >= 1
