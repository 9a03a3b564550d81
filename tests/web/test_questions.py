"""Typing a question, finding one, and recording its outcome."""

import pytest
from app_client import (
    client_of,
    form_fields,
    post,
    rows_of,
    take,
    text_of,
)

CALLS = {"agent": ["a", "b", ""], "answer": ["Paris", "Lyon", ""], "confidence": ["80", "", ""]}
PAGE = "/question?id=Where%3F"


@pytest.fixture
def client(office):
    post(client := client_of(office), "/add", text="Where?", **CALLS)
    return client


def results(page):
    return {row[0]: row[2] for row in rows_of(page, "#calls")}


def test_a_typed_question_is_stored_once_and_whole_or_not_at_all(office, client):
    page = post(client, "/add", text="Where?", **CALLS)
    assert [row[:2] for row in rows_of(page, "#calls")] == [["a", "Paris, 80% sure"], ["b", "Lyon"]]
    assert f"Paris {office.workspace.pool('Where?').probability:.0%}" in text_of(page, "#team-answer")
    for wrong in ({"options": "Paris\nRome"}, {"confidence": ["0.8", "", ""]}, {"answer": ["Paris", "", ""]}):
        refused = post(client, "/add", text="Which?", **CALLS | wrong)
        assert (
            refused.status_code == 400
            and 'value="Which?"' in refused.text
            and 'value="Paris"' in refused.text
        )
    assert (len(office.stored("question")), len(office.stored("call"))) == (1, 2)


@pytest.mark.parametrize("address", [PAGE, "/new"])
def test_a_mistyped_outcome_is_held_back_until_it_is_meant(office, client, address):
    typed = {"action": "outcome", "other": "Pariss"}
    refused = post(
        client,
        address,
        **typed if address == PAGE else {"what": "outcome", "question": "Where?", "outcome": "Pariss"},
    )
    assert refused.status_code == 400 and "“Paris”, “Lyon”" in text_of(refused, "[role=alert]")
    assert form_fields(refused, "#outcome form")["other"] == "Pariss" and not office.stored("outcome")
    assert results(post(client, PAGE, **typed, is_meant="on")) == {"a": "Wrong", "b": "Wrong"}


def test_an_outcome_is_corrected_redated_voided_and_reopened_with_who_and_why(office):
    take(
        office,
        "question,agent,made_at,answer,confidence\nWhere?,a,2025-01-01,Paris,0.8\nWhere?,b,2025-01-01,Lyon,0.8",
    )
    client = client_of(office)
    client.cookies["kobo_name"] = "Zoë".encode().hex()
    post(client, PAGE, action="outcome", outcome="Lyon", resolved_at="2025-03-01")
    page = post(
        client, PAGE, action="outcome", outcome="Paris", resolved_at="2025-03-01", reason="I misread it"
    )
    assert results(page) == {"a": "Right", "b": "Wrong"} and [
        row[3][0] for row in rows_of(page, "#calls")
    ] == ["+", "−"]
    page = post(
        client,
        PAGE,
        **form_fields(page, "#outcome form") | {"action": "outcome", "resolved_at": "2025-02-01"},
    )
    assert "Paris Known 1 Feb 2025" in text_of(page, "#outcome")
    assert office.workspace.credibility("b").n == 1
    assert "future" in text_of(
        post(client, PAGE, action="outcome", outcome="Paris", resolved_at="2199-01-01")
    )
    assert results(post(client, PAGE, action="void")) == {"a": "Void", "b": "Void"}
    assert results(post(client, PAGE, action="reopen")) == {"a": "Open", "b": "Open"}
    assert [row[:3] for row in rows_of(client.get("/audit"))[:5]] == [
        ["Took the outcome back Where?", "Zoë", "–"],
        ["Voided the question Where?", "Zoë", "–"],
        ["Corrected the outcome's date to 2025-02-01 Where?", "Zoë", "–"],
        ["Corrected the outcome to “Paris” Where?", "Zoë", "I misread it"],
        ["Recorded the outcome “Lyon” Where?", "Zoë", "–"],
    ]
    assert "Why: I misread it" in text_of(client.get(PAGE), "#history")
    office.run("undo", 6)
    office.run("forget", "--person", "Zoë", "--yes")
    office.run("verify")
    assert "Zoë" not in text_of(client.get("/audit"))


def test_the_list_is_searched_and_filtered_and_past_due_has_no_limit(office):
    take(
        office,
        """question,text,agent,made_at,answer,resolve_by,outcome
        1,Will the bridge open?,a,2020-01-01,yes,2020-06-01,
        2,Will the tunnel open?,a,2020-01-02,yes,2150-01-01,
        2,Will the tunnel open?,b,2020-01-02,no,2150-01-01,
        3,Will it rain?,a,2020-01-03,yes,2020-06-01,no""",
    )
    client = client_of(office)

    def found(query):
        return [row[0].split()[2] for row in rows_of(client.get(f"/questions?{query}"))]

    assert [found(f"show={name}") for name in ("", "open", "past_due", "disputed", "settled")] == [
        ["rain?", "tunnel", "bridge"],
        ["tunnel", "bridge"],
        ["bridge"],
        ["tunnel"],
        ["rain?"],
    ]
    assert found("search=OPEN%3F+bridge") == ["bridge"]
    assert "1 question past due" in text_of(client.get("/"), "#needs-you")
    assert client.get("/new?question=1").url.path == "/question"
    assert "no question '9'" in text_of(post(client, "/new", what="outcome", question="9", outcome="yes"))


def test_a_number_question_takes_estimates_and_a_number(office):
    client = client_of(office)
    page = post(
        client,
        "/add",
        text="Size?",
        is_number="on",
        agent=["a", "b"],
        answer=["1,000", "3000"],
        confidence=["", ""],
    )
    assert text_of(page, "#team-answer .lead") == "2,000"
    assert post(client, "/question?id=Size%3F", action="outcome", other="many").status_code == 400
    assert results(post(client, "/question?id=Size%3F", action="outcome", other="1001")) == {
        "a": "Right",
        "b": "Wrong",
    }


def test_the_form_says_when_an_outcome_cannot_change_the_grades(office, client):
    take(office, "question,agent,answer,correct\ngraded,a,Paris,0")
    assert "a new outcome does not change those" in text_of(client.get("/question?id=graded"), "#outcome")
    assert "does not change" not in text_of(post(client, PAGE, action="outcome", outcome="Paris"), "#outcome")
