import pytest
from pipeline import Team

from kobo.admin.erasure import forget


def test_personal_data_waits_for_consent_and_a_new_version_waits_again(library):
    assert "Held for consent: a.md (email address)" in library.add({"a.md": "Rota: ada@example.org"}).stderr
    assert library.ids("rota") == []
    library.run("docs", "--consent", "a.md")
    assert library.ids("rota") == ["a.md"]
    library.add({"a.md": "Rota: bo@example.org"})
    assert library.ids("rota") == []


def test_a_private_document_is_hidden_at_every_date_until_shared(library):
    library.add({"a.md": "Date: 2020-01-01\n\nSalaries"})
    library.run("docs", "--private", "a.md")
    assert library.ids("salaries") == library.ids("salaries", as_of="2021-01-01") == []
    library.run("docs", "--share", "a.md")
    assert library.ids("salaries") == ["a.md"]


def test_a_forgotten_document_leaves_no_byte_and_the_chain_verifies(library):
    library.add({"a.md": "xylograph one", "b.md": "keep this"})
    library.add({"a.md": "xylograph two"})
    library.run("undo")
    assert library.ids("xylograph") and library.files_holding("xylograph")
    assert "Nothing was erased" in library.run("forget", "a.md", status=2).stderr
    library.run("forget", "a.md", "--yes")
    assert library.files_holding("xylograph") == []
    assert library.ids("xylograph keep") == ["b.md"]
    library.run("verify")
    assert "erases 2 rows" in library.run("log").stdout


@pytest.mark.parametrize("name", ["Zelda Quill", "Émile Quill"])
def test_a_forgotten_person_leaves_no_byte_and_changes_no_score(library, name):
    library.add({"a.md": f"Lunch with {name.upper()}", "b.md": "A quiet room"})
    team = Team(library.folder.root, "2027-01-01", '[memory]\nembeddings = "none"')
    record = team.workspace
    record.record_call("q", "bot", "2024-01-01", answer="yes", outcome="yes", resolved_at="2024-01-05")
    record.record_decision("q", "yes", "2024-01-02", decided_by=name)
    record.record_review(
        "q", "bot", "overridden", reviewed_at="2024-01-02", reviewer=name, reason=f"{name} knew"
    )
    before = team.build().workspace.credibility("bot", "2024-02-01")
    result = forget(team.folder, team.ledger, person=name.lower())
    assert result.remains(team.folder).holding == library.files_holding("quill") == []
    assert team.build().workspace.credibility("bot", "2024-02-01") == before
    assert len(team["review_versions"]) == len(team["recorded_decisions"]) == 1
    assert library.ids("lunch room") == ["b.md"]
    library.run("verify")
