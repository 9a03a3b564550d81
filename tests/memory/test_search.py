import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kobo import KoboError, Workspace
from kobo.memory.evidence import count_tokens, pack_evidence
from kobo.memory.hits import Hit, Hits


def test_the_current_record_ranks_above_the_one_that_it_supersedes(library, real_data):
    library.configure("")
    library.run("import", "docs", real_data / "documents")
    question = "How are DNS names for hosts and services defined?"
    hits = library.workspace.search(question)
    numbers = [hit.doc_id[:4] for hit in hits]
    assert hits.is_enough and numbers.index("0015") < numbers.index("0004")
    assert "superseded by 0015" in hits[numbers.index("0004")].citation
    then = library.workspace.search(question, as_of="2017-12-31")
    assert then[0].doc_id[:4] == "0004" and not then[0].superseded_by
    assert max(hit.created_at.year for hit in then) == 2017
    assert library.run("ask", "What is our parental leave policy?").stdout == "Not enough evidence.\n"
    assert "[E1] 0015" in library.run("ask", question).stdout
    assert len(set(library.ids("Summarise the main themes"))) >= 5
    edges = json.loads(library.run("graph", "--format", "json").stdout)
    assert {edge["graph"] for edge in edges} == {"causal", "entity", "semantic"}
    assert all(edge["source"] and edge["time"] for edge in edges)


def test_a_chain_of_successors_ends_in_the_current_one_and_a_denial_is_no_edge(library):
    library.add(
        {
            "1-old.md": "Our zebra policy. Superseded by [next](2-mid.md).",
            "2-mid.md": "Stripes.",
            "3-new.md": "Horses. This replaces ADR 2. It is not superseded by ADR 1.",
        }
    )
    assert library.ids("zebra policy") == ["3-new.md", "2-mid.md", "1-old.md"]


def test_the_graphs_reach_what_no_word_matches(library):
    lines = [
        {"id": "film", "title": "Blue Harvest", "text": "A film directed by Mira Okoye."},
        {"id": "person", "title": "Mira Okoye (artist)", "text": "She grew up in Lagos."},
        {"id": "ask", "thread": "t", "text": "What is your favourite cheese?"},
        {"id": "reply", "thread": "t", "text": "Gouda, easily."},
    ]
    library.add({"a.jsonl": lines})
    assert library.ids("Birthplace of the director of Blue Harvest") == ["film", "person"]
    assert library.ids("favourite cheese") == ["ask", "reply"]


def test_the_ledgers_records_are_memory_and_episodes_expire(library):
    workspace = library.workspace
    workspace.record_question("q", text="Move to Postgres?")
    workspace.record_decision("q", "yes", "2024-01-01", rationale="Locks were costly", decided_by="Ada")
    workspace.record_outcome("q", "worked", "2024-03-01")
    workspace.record_review(
        "q", "planner", "overridden", reviewed_at="2024-01-02", reason="ask bo@example.org"
    )
    fact = workspace.remember("Postgres runs on port 5433.")
    assert library.ids("why locks?")[0] == "decision:q"
    assert library.ids("Postgres", as_of="2024-01-01") == ["decision:q"]
    assert len(library.ids("Postgres")) == 4 and library.ids("bo example org") == []
    later = datetime.now(UTC) + timedelta(days=91)
    assert set(library.ids("Postgres", as_of=later)) == {"decision:q", "outcome:q", fact}


def test_one_workspace_never_sees_anothers_text(library):
    library.add({"a.md": "aardvark"})
    other = Workspace.open("other")
    other.record_outcome("q", "yes")
    assert (library.ids("aardvark"), other.search("aardvark")) == (["a.md"], [])


@pytest.mark.parametrize(
    "query",
    ['"fire', "fire-wall", "-fire", "fire AND", "NEAR(fire *", "title:fire^", "防火墙", "огонь", "आग"],
)
def test_a_query_is_only_text(library, query):
    library.add({"a.md": "The fire wall. 我们的防火墙很好。 Огонь आग", "b.md": "Water"})
    assert json.loads(library.run("search", query, "--format", "json").stdout)[0]["doc_id"] == "a.md"
    assert library.ids('* "" -') == []
    with pytest.raises(KoboError, match="empty"):
        library.ids(" ")


def test_without_its_model_search_says_so_and_goes_on(library, tmp_path, caplog):
    library.configure(f'embedding_model = "{tmp_path}"')
    library.add({"a.md": "aardvark"})
    assert library.ids("aardvark") == ["a.md"]
    assert "keywords and graphs only" in caplog.text


def test_an_openai_compatible_server_can_embed(library):
    class Embeddings(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            data = [
                {"index": at, "embedding": [1, 0] if "car" in text else [0, 1]}
                for at, text in enumerate(texts)
            ]
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        library.configure(f'embeddings = "openai"\nembedding_url = "http://127.0.0.1:{server.server_port}"')
        library.add({"a.md": "A motorcar.", "b.md": "A fish."})
        assert library.ids("car") == ["a.md"]
        server.shutdown()


def hits_of(*texts, decisive=()):
    written = datetime(2024, 1, 1, tzinfo=UTC)
    return Hits(
        [
            Hit(f"d{at}", text, 1, "", "", "s", None, written, "document", 1, is_decisive=at in decisive)
            for at, text in enumerate(texts)
        ],
        True,
    )


@pytest.mark.parametrize(
    ("texts", "order"), [("", ""), ("a", "a"), ("ab", "ab"), ("aab", "ab"), ("abcde", "acedb")]
)
def test_a_pack_has_the_strongest_first_and_last_and_none_twice(texts, order):
    pack = pack_evidence(hits_of(*texts), 1000, datetime(2024, 1, 1))
    assert "".join(passage.hit.text for passage in pack.passages) == order
    assert pack.is_enough == bool(texts)


def test_a_tight_budget_keeps_the_important_and_is_never_exceeded():
    hits, now = hits_of(*(letter * 300 for letter in "abcde"), decisive=[4]), datetime(2024, 1, 1)
    assert [passage.hit.doc_id for passage in pack_evidence(hits, 520, now).by_strength] == ["d0", "d1", "d4"]
    for budget in range(60, 900, 40):
        assert count_tokens(str(pack_evidence(hits, budget, now))) <= 0.7 * budget
