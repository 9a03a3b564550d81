"""Files that are small on disk and large once read, under limits scaled down to 3 MB of memory."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kobo.importers.documents.importing import read_documents
from kobo.importers.files import json_rows, limits, text_encoding, workbooks_and_parquet
from kobo.importers.files.json_size import JsonSize, whole_json_text
from kobo.importers.options import ImportOptions
from kobo.importers.preference_files import read_feedback
from kobo.importers.tools.common.json_files import json_records
from kobo.importers.tools.registry import tool_of
from kobo.records.limits import MAX_ROW_CHARACTERS
from kobo.records.refusals import Refusal

TOO_MUCH = "more than the limit of 3,000,000 bytes of memory"
EMPTY_OBJECTS = "[" + "{}," * 200_000 + "{}]"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 3 * 10**6)
    monkeypatch.setattr(limits, "MAX_ROWS", 2000)
    monkeypatch.setattr(limits, "MAX_CELLS", 10**5)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parquet(column, **options):
    table = pa.table({"question": [f"q{row}" for row in range(len(column))], "text": column})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", write_statistics=False, **options)
    return file.getvalue()


def repeated(count, length):
    return pa.DictionaryArray.from_arrays(np.zeros(count, "int32"), ["x" * length])


def workbook(rows, **parts):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, parts.pop(name.rpartition("/")[2][:-4], None) or source.read(name))
        for name, content in parts.items():
            archive.writestr(f"xl/{name}.xml", content)
    return changed.getvalue()


CASES = {
    "empty objects.json": (lambda: EMPTY_OBJECTS, TOO_MUCH),
    "empty lists.json": (lambda: EMPTY_OBJECTS.replace("{}", "[]"), TOO_MUCH),
    "empty objects.jsonl": (lambda: "{}\n" * 3000, "limit of 2,000 rows"),
    "short rows.csv": (lambda: "question\n" + "q\n" * 2001, "limit of 2,000 rows"),
    "sparse.jsonl": (lambda: lines({"question": "q", f"k{n}": 1} for n in range(400)), "100,000 cells"),
    "sparse.json": (lambda: json.dumps({f"c{n}": {n: 1} for n in range(400)}), "100,000 cells"),
    "filled out.csv": (lambda: "question" + ",c" * 999 + "\nq" * 200, "100,000 cells"),
    "distinct.csv": (lambda: "question" + "".join(f"{f',{n}' * 99}\n{n}" for n in range(400)), TOO_MUCH),
    "emoji.jsonl": (lambda: lines([{"question": "q", "text": "😀" + "x" * 10**5}] * 5), TOO_MUCH),
    "dictionary.parquet": (lambda: parquet(repeated(1000, 10**5), store_schema=False), TOO_MUCH),
    "categories.parquet": (lambda: parquet(repeated(1000, 10**5)), TOO_MUCH),
    "nested.parquet": (lambda: parquet(pa.ListArray.from_arrays([0, 1000], repeated(1000, 10**5))), TOO_MUCH),
    "long list.parquet": (lambda: parquet([[0] * 10**5]), "100,000 cells"),
    "prefixes.parquet": (
        lambda: parquet(["x" * 10**5] * 40, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
        TOO_MUCH,
    ),
    "many strings.xlsx": (lambda: workbook([], sharedStrings="<si><t>a</t></si>" * 10**4), TOO_MUCH),
    "many styles.xlsx": (lambda: workbook([], styles="<xf/>" * 10**4), TOO_MUCH),
    "one string.xlsx": (lambda: workbook([["question", "text"], *[["q", "x" * 30_000]] * 60]), TOO_MUCH),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_table_that_swells_is_refused_with_its_limit(importer, name):
    content, said = CASES[name]
    message = importer.refusal("questions", content(), name)
    assert said in message and "valid" not in message


def test_one_repeated_value_beyond_a_row_s_limit_is_named(importer, monkeypatch):
    monkeypatch.undo()
    data = parquet(repeated(2, MAX_ROW_CHARACTERS + 1), store_schema=False)
    assert "limit of 10,000,000 characters" in importer.refusal("questions", data)


def test_a_parquet_row_of_tiny_items_is_refused_before_they_become_texts(importer, monkeypatch):
    monkeypatch.setattr(workbooks_and_parquet, "MAX_ROW_CHARACTERS", 1000)
    monkeypatch.setattr(workbooks_and_parquet, "_BYTES_CONVERTED_AT_ONCE", 1000)
    assert "row 2 is longer" in importer.refusal("questions", parquet([[True] * 100, [True] * 5000]))


def test_nested_parquet_values_survive_being_read_in_slices(importer, monkeypatch):
    monkeypatch.setattr(workbooks_and_parquet, "_BYTES_CONVERTED_AT_ONCE", 1)
    maps = pa.array([[("a", "b")], None, [("c", "d")]], pa.map_(pa.string(), pa.string()))
    importer.load("questions", parquet(maps))
    assert importer.column("question", "text") == ['{"a": "b"}', None, '{"c": "d"}']


def test_documents_and_feedback_meet_the_same_limits(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(lines({"id": n, "text": "x" * 2000} for n in range(1000)))
    assert TOO_MUCH in read_documents([path])[1][0]
    path.write_text(lines({"prompt": n, "chosen": "x" * 2000, "rejected": "y"} for n in range(1000)))
    with pytest.raises(Refusal, match=TOO_MUCH):
        read_feedback(path, ImportOptions(), "pm")


@pytest.mark.parametrize("ending", ["", "\n{}\n"])
def test_a_tool_s_log_is_not_parsed_beyond_the_limit_even_to_recognise_it(tmp_path, ending):
    (path := tmp_path / "a.json").write_text(f'{{"promptIdx": 0, "eval": {EMPTY_OBJECTS}}}{ending}')
    tool_of(tmp_path / "absent.json")
    tracemalloc.start()
    try:
        assert tool_of(path) is None
        assert tracemalloc.get_traced_memory()[1] < 200_000 * 64
    finally:
        tracemalloc.stop()
    with pytest.raises(Refusal, match=TOO_MUCH):
        list(json_records(path))


def test_a_tool_s_lines_count_together(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(lines([{"resps": [{}] * 100}] * 1000))
    with pytest.raises(Refusal, match=TOO_MUCH):
        list(json_records(path))


def test_ordinary_files_near_the_limits_are_read(importer):
    # Code is full of JSON's marks, which cost nothing inside a string.
    records = [{"question": f"q{n}", "text": '{"a": [1, 2]}, \\' * 40} for n in range(800)]
    texts = [record["text"] for record in records]
    for name, content in (
        ("a.json", json.dumps(records)),
        ("a.jsonl", lines(records)),
        ("a.parquet", parquet(texts)),
        ("a.xlsx", workbook([["question", "text"], *(list(record.values()) for record in records)])),
    ):
        assert importer.load("questions", content, name).rows == 800
    assert importer.load("questions", "question\n" + "".join(f"q{n}\n" for n in range(2000))).rows == 2000


def test_memory_that_ends_early_gives_a_reason(importer, monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr(json_rows, "decode", exhausted)
    assert "needs more memory than there is" in importer.refusal("questions", "[{}]", "a.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_character_may_lie_across_two_pieces(importer, monkeypatch, encoding):
    monkeypatch.setattr(text_encoding, "_PIECE_BYTES", 5)
    importer.load("questions", '[{"question": "é😀é😀é😀"}]'.encode(encoding), "a.json")
    assert importer.column("question", "question") == ["é😀é😀é😀"]


def test_an_emoji_does_not_widen_a_long_text():
    value = ["x" * 200_000, "\\😀é"]
    text = whole_json_text([json.dumps(value, ensure_ascii=False)], limits.MemoryAllowance("a.json"))
    assert text.isascii() and json.loads(text) == value


@settings(max_examples=50, deadline=None, derandomize=True)
@given(text=st.text('"\\{[:,a'), cut=st.integers(0, 30))
def test_marks_inside_a_string_are_not_counted_wherever_the_text_is_cut(text, cut):
    whole, allowance = json.dumps([text, {}]), limits.MemoryAllowance("a.json")
    size = JsonSize(allowance)
    size.add(whole[:cut])
    size.add(whole[cut:])
    JsonSize(bare := limits.MemoryAllowance("a.json")).add('["", {}]')
    assert 0 <= allowance.taken - bare.taken <= len(whole)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "word " * 30_000),
        ("a.html", "<p>a" * 2000),
        ("a.yaml", "playbook: x\nsteps: [" + "a," * 5000 + "]"),
        ("a.md", "---\na: [" + "a," * 5000 + "]\n---\nText"),
    ],
    ids=range(4),
)
def test_a_document_that_swells_is_refused(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert TOO_MUCH in read_documents([path])[1][0]


def test_a_wide_table_counts_a_row_for_each_call(importer):
    header = "question" + "".join(f",m{n}" for n in range(50))
    text = header + "".join(f"\nq{n}" + ",1" * 50 for n in range(50))
    assert "limit of 2,000 rows" in importer.refusal("calls", text, wide_as="correct")
