import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pypdf import PdfWriter

from kobo.importers.inbox import import_inbox
from kobo.ledger.store import open_ledger
from kobo.memory.chunking import MAX_CHARACTERS, split_document
from kobo.memory.index.opening import open_index
from kobo.memory.task_state import TaskState, load_state, save_state
from kobo.records.personal_data import personal_data
from kobo.settings.workspace import written_settings


def pdf(text="", password=None):
    figure, content = Figure(), io.BytesIO()
    figure.text(0.1, 0.5, text)
    figure.savefig(content, format="pdf")
    if password:
        writer, content = PdfWriter(clone_from=content), io.BytesIO()
        writer.encrypt(password)
        writer.write(content)
    return content.getvalue()


def test_every_format_is_read_and_every_bad_file_is_named(library):
    good = {
        "a.md": "---\nauthor: Ada\ndate: 2020-01-02\n---\n# Fruit\n\nWe grow quinces.",
        "b.txt": "Caf\xe9 serves walnuts.".encode("cp1252"),
        "c.html": "<title>Page</title><script>secret()</script><h2>Part</h2><p>Fresh <b>lemons</b></p>",
        "d.pdf": pdf("Ripe mangoes"),
        "src/e.py": "def peel_banana():\n    return 1\n",
        "f.yaml": "playbook: Release\nsteps:\n  - Freeze the cherries",
        "g.jsonl": [{"id": 7, "text": "Sweet plums"}],
    }
    bad = {
        "scan.pdf": (pdf(), "scanned"),
        "locked.pdf": (pdf("x", "pw"), "encrypted"),
        "cut.pdf": (pdf("x")[:200], "not a PDF"),
        "empty.md": ("", "is empty"),
        "photo.png": (bytes(range(256)) * 9, "binary"),
        "lines.jsonl": ([{"id": "x", "text": "ok"}, {"id": "y"}], "line 2 has no text"),
    }
    said = library.add(good | {name: content for name, (content, _) in bad.items()}).stderr.splitlines()
    assert all(any(name in line and why in line for line in said) for name, (_, why) in bad.items())
    fruits = ["quince", "café", "lemons", "mangoes", "banana", "cherries", "plums"]
    assert [library.ids(fruit) for fruit in fruits] == [[name] for name in [*list(good)[:-1], "7"]]
    assert library.ids("secret") == []
    assert library.workspace.search("quinces")[0].citation == "a.md, Ada, 2020-01-02"
    assert library.ids("cherries", layers=["playbook"]) == ["f.yaml"]


def test_a_changed_document_is_a_new_version_and_only_it_is_indexed_again(library):
    def chunks():
        with open_index(library.folder) as index:
            return index.rows("select id, text from chunks order by id")

    library.add({"a.md": "Date: 2020-01-01\n\nWe use Chef.", "b.md": "Unrelated."})
    before = chunks()
    library.add({"a.md": "Date: 2020-01-01\n\nWe use Puppet."})
    assert chunks()[:-1] == before
    assert [(hit.version, hit.text[-7:]) for hit in library.workspace.search("Chef Puppet")] == [
        (2, "Puppet.")
    ]
    assert [hit.version for hit in library.workspace.search("Chef Puppet", as_of="2021-01-01")] == [1]
    library.run("undo")
    assert [hit.version for hit in library.workspace.search("Chef Puppet")] == [1]


def test_two_files_of_one_name_are_two_documents(library, tmp_path):
    for name in ("one", "two", "one"):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "README.md").write_text(f"Project {name}")
        library.run("import", "docs", tmp_path / name)
    assert sorted(library.ids("project")) == ["README.md", "two/README.md"]


def test_the_inbox_tells_documents_from_tables(library):
    files = {
        "note.md": "kiwi",
        "plain.txt": "kiwi, and more",
        "talk.jsonl": '{"id": "t", "text": "kiwi"}',
        "calls.txt": "question,agent,made_at,answer\nkiwi,a,2024-01-01,yes",
    }
    for name, text in files.items():
        (library.folder.inbox / name).write_text(text)
        os.utime(library.folder.inbox / name, (0, 0))
    deliveries = import_inbox(library.folder, open_ledger(library.folder), written_settings(library.folder))
    assert [each.reason for each in deliveries] == [None] * 4
    assert sorted(library.ids("kiwi")) == ["note.md", "plain.txt", "t"]
    library.run("forget", "note.md", "--yes")
    assert not (library.folder.inbox / "imported" / "note.md").exists()


@given(
    st.lists(
        st.sampled_from(["\n\n", "\n", " ", "word. ", "x" * 700, "漢" * 900, "- item", "```"]), max_size=30
    )
)
def test_chunks_are_bounded_and_lose_no_text(parts):
    text = "start " + "".join(parts)
    for text_format in ("markdown", "code"):
        chunks = split_document(text, text_format)
        assert all(len(chunk.text) <= MAX_CHARACTERS + 10 for chunk in chunks)
        assert all("".join(chunk.text for chunk in chunks).count(mark) == text.count(mark) for mark in "wx漢")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("write to ada@example.org.", ["email address"]),
        ("call +44 20 7946 0958 or (555) 010-4477", ["phone number"]),
        ("card 4111 1111 1111 1111", ["card number"]),
        ("GB82 WEST 1234 5698 7654 32", ["bank account"]),
        ("SSN 078-05-1120", ["national id"]),
        ("git@github.com:a/b 10.200.104.0/24 2017-07-14 4111 1111 1111 1112 pkg@1.2.3", []),
    ],
)
def test_personal_data_is_told_by_its_shape(text, kinds):
    assert personal_data(text) == kinds


def test_a_tasks_state_survives(library):
    ledger, state = open_ledger(library.folder), TaskState(task="t", goal="Ship")
    for each in (state.model_copy(update={"plan_steps": ("draft",)}), state):
        with ledger.write("task") as writer:
            save_state(writer, each)
    with ledger.read() as reader:
        assert (load_state(reader, "t"), load_state(reader, "other")) == (state, None)
