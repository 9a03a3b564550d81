"""Every way into a workspace sees the same settings and scores."""

from datetime import datetime

from pipeline import build

from kobo.importers.documents.importing import store_documents
from kobo.session import Session
from kobo.tuning.promotion_and_rollback import promote, register
from kobo_assets.resources.workspace import WorkspaceResource

QUERY = "Who sold the plant to Acme Corp?"
CALLS = """question,agent,made_at,correct,resolved_at
q1,ann,2026-01-01,1,2026-01-02"""


def test_search_uses_promoted_retrieval_weights_as_agents_do(office):
    office.know(glue="The plant that was sold makes glue.")
    store_documents(
        office.ledger, [{"document": "acme", "title": "Acme Corp", "text": "It bought the plant."}]
    )
    before = [hit.score for hit in office.workspace.search(QUERY)]
    values = {"memory.entity_weight": 0.25}
    promote(office.ledger, register(office.ledger, "retrieval", values, datetime(2026, 1, 1), "run"), "")

    for_agents = WorkspaceResource(root=str(office.folder.root)).session()
    assert for_agents.memory.settings.entity_weight == 0.25
    after = [hit.score for hit in office.workspace.search(QUERY)]
    assert after != before
    assert after == [hit.score for hit in for_agents.memory.search(QUERY, 10, for_agents.now())]


def test_a_session_keeps_its_view_until_it_is_renewed(tmp_path):
    team = build(tmp_path, CALLS)
    session = Session(team.folder, team.ledger.clock)
    version, rounds = session.published.snapshot.version, session.settings.council.rounds
    assert session.renewed().published is session.published

    with team.folder.settings_file.open("a") as settings:
        settings.write(f"council.rounds = {rounds + 1}\n")
    team.build()
    assert (session.published.snapshot.version, session.settings.council.rounds) == (version, rounds)
    renewed = session.renewed()
    assert renewed.published.snapshot.version != version
    assert renewed.settings.council.rounds == rounds + 1
