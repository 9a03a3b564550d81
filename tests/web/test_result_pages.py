"""The overview, the ranking, an agent's page and the calls behind their figures."""

import re
from types import SimpleNamespace

import numpy as np
import plotly.graph_objects
import pytest
from app_client import (
    MARKUP,
    client_of,
    crawl,
    figures_of,
    printed,
    rows_of,
    soup_of,
    take,
    text_of,
    words,
)
from forecasts_of import forecasts_of
from pipeline import Team
from results_of import results_of
from simulated import as_csv, yes_no_log

from kobo.web.wording import in_the_app

pytestmark = pytest.mark.slow

DOMAINS = np.resize(["law", MARKUP], 120)


@pytest.fixture
def client(office):
    """Three agents: one good everywhere, one good only on law, and one that guesses."""
    skills = {MARKUP: 0.85, "lawyer": np.where(DOMAINS == "law", 1, 0.2), "guesser": 0.5}
    sure = np.resize([0.55, 0.6, 0.75, 0.9, 1], 120)
    log = yes_no_log(skills, 120, confidence=sure, domain=DOMAINS, tool=np.resize(["sql", "web", "web"], 120))
    take(office, as_csv(log.assign(cost_usd=log["agent"].str.len() / 100)), "--tag", "tool")
    return client_of(office)


def test_an_empty_workspace_leads_to_adding_data(office):
    pages = crawl(client_of(office))
    assert {"/add", "/new", "/audit", "/api", "/spending"} <= pages.keys()
    for address in ("/", "/agents", "/questions"):
        assert soup_of(pages[address]).select_one('main a.main[href="/add"]')


def test_every_page_keeps_markup_as_text_and_names_no_flag_or_other_host(office, client):
    office.know(**{MARKUP: f"Ship it {MARKUP}"})
    claim = {"text": MARKUP, "evidence": "E1", "quote": MARKUP}
    office.server.script = lambda asked: {
        "explanation": MARKUP,
        "summary": MARKUP,
        "claims": [claim],
        "objections": [MARKUP],
    }
    office.workspace.council(f"Ship it {MARKUP}", [MARKUP, "no"])
    office.run("task", f"Ship it {MARKUP}")
    office.workspace.record_call(
        "Up?", "guesser", answer="up", symbol="SPY", horizon_days=5, made_at="2025-01-06"
    )
    office.workspace.record_call("Size?", "guesser", estimate=3, unit=MARKUP, response=MARKUP)
    pages = crawl(client, each_kind=3)
    paths = {address.partition("?")[0] for address in pages}
    assert paths >= {"/task", "/council", "/agent", "/question", "/calls", "/compare", "/audit"}
    for address, page in pages.items():
        soup = soup_of(page)
        assert address == "/openapi.json" or "<img" not in page.text, address
        assert not soup.select('[src*="//"], [href*="//"], [style], script:not([src])'), address
        if not address.startswith(("/api", "/openapi")):
            assert not re.search(
                r"`|\s--[a-z]|kobo [a-z]|\b(nan|NaT|None(?! of| has))\b|human_gate", text_of(page)
            ), address
        for figure in figures_of(page):
            assert "<img" not in str(plotly.graph_objects.Figure(figure).to_dict())


def test_the_overview_gives_the_reports_answer(office, client):
    sentences = [" ".join(each.split()) for each in office.run("report").stdout.split("\n- ")]
    overview = client.get("/")
    assert text_of(overview, ".answer .lead") == sentences[1] and MARKUP in sentences[1]
    assert "lawyer leads on law · 100%" in text_of(overview, ".specialty")
    assert "another agent has done better so far: lawyer on law" in text_of(overview, ".answer")
    assert text_of(overview, "#freshness").startswith("Provisional")


def test_the_ranking_is_the_report_and_each_figure_leads_to_its_calls(office, client):
    page = client.get("/agents")
    assert [row[:5] for row in rows_of(page)] == [
        [
            f"{place}{row['agent']}",
            row["verdict"].capitalize(),
            f"{row['credibility']:.0%} {100 * row['low']:.0f}–{row['high']:.0%}",
            f"{row['accuracy']:.1%}",
            str(row["n"]),
        ]
        for place, row in enumerate(printed(office, "report"), 1)
    ]
    for address in ("/agents", "/agents?where=domain=law&where=tool=sql"):
        for cell in soup_of(client.get(address)).select('td[data-label="Right"] a'):
            assert f"{words(cell)} were right" in text_of(client.get(cell["href"]), "#totals")
    assert [row[0] for row in rows_of(client.get("/agents?order=cost"))] == [
        "1lawyer",
        "2guesser",
        f"3{MARKUP}",
    ]


def test_a_context_changes_the_ranking_and_the_steps_lead_to_that_score(office, client):
    score = office.workspace.credibility("lawyer", context={"domain": "law"}).score
    page = client.get("/agents?where=Domain=LAW")
    assert text_of(page, ".lead") == f"lawyer is the most likely to be right on LAW: {score:.0%}."
    assert rows_of(page)[0][3:5] == ["100.0%", "60"]
    steps = rows_of(client.get("/agent?id=lawyer&where=domain=law"), "#steps table")
    assert steps[-1][2] == f"{score:.1%}" and any("better in this context" in row[0] for row in steps)
    assert "Did you mean 'law'?" in text_of(client.get("/agents?where=domain=lew"))


def test_a_large_field_is_paged_and_ordered_by_its_record(office):
    skills = {f"a{number:02}": 1 if number == 34 else 0.5 for number in range(35)}
    take(office, as_csv(yes_no_log(skills, 40, domain=np.resize(["law", "tax"], 40))))
    client = client_of(office)
    first, second = (rows_of(client.get(f"/agents?where=domain=law&page={page}")) for page in (1, 99))
    assert (len(first), len(second), first[0][0]) == (30, 5, "1a34")
    assert first[0][2].startswith(
        f"{office.workspace.credibility('a34', context={'domain': 'law'}).score:.0%}"
    )


@pytest.mark.parametrize(("bin_count", "count"), [(4, 2), (10, 4)])
def test_the_calibration_chart_adds_up_to_the_commands_error_and_leads_to_its_calls(
    office, client, bin_count, count
):
    office.configure(f"metrics.ece_bins = {bin_count}")
    team = Team(office.folder.root, office.ledger.clock(), office.settings).build()
    forecasts_of(team, **team.compute("calibration_summary"), **vars(results_of(team)))
    rows = printed(office, "calibration")
    (stated,) = [row for row in rows if (row["scope"], row["confidence"]) == ("guesser", "stated")]
    page = client.get("/agent?id=guesser")
    dots = figures_of(page)[-1]["data"][1]
    sizes = [int(text_of(client.get(address), "#totals").split()[0]) for address in dots["customdata"]]
    error = np.average(np.abs(np.subtract(dots["x"], dots["y"])), weights=sizes)
    assert (len(sizes), sum(sizes), error) == (count, stated["n"], pytest.approx(stated["ece"]))
    assert f"{100 * stated['ece']:.1f} points off" in text_of(page, "#calibration")


def test_two_agents_are_compared_as_in_python(office, client):
    found = office.workspace.compare("lawyer", "guesser", {"domain": "law"})
    page = client.get("/compare?a=lawyer&b=guesser&where=domain=law")
    assert text_of(page, ".answer") == " ".join(str(found).split()) and found.better == "lawyer"
    assert f"They differ on {len(found.questions)} questions" in text_of(page)


def test_doubtful_grades_and_a_winning_fixed_answer_are_explained(office):
    rows = [f"q{n},{agent},2025-01-0{n},down,up,{int(agent == 'b')}" for n in range(1, 5) for agent in "ab"]
    take(office, "\n".join(["question,agent,made_at,answer,outcome,correct", *rows]))
    client = client_of(office)
    assert "4 of its 4 grades are doubtful" in text_of(client.get("/agent?id=b"))
    assert text_of(client.get("/agents"), ".lead") == "b comes first, but on grades that cannot be trusted."
    assert "“Always up” would have been right on 100.0%" in text_of(client.get("/agent?id=a"))
    assert len(rows_of(client.get("/questions?show=doubtful"))) == 4 and "`" not in text_of(client.get("/"))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Pass --date-order dmy or --date-order mdy.",
            "Use “Date order: day first” or “Date order: month first”.",
        ),
        ("Name it with --set agent=NAME.", "Name it with “Agent for every row”."),
        ("If so, pass --map p=confidence.", "If so, use “p” read as “Confidence”."),
        ("Add them with `kobo import outcomes FILE`, or wait.", "Add them under “Add data”, or wait."),
        ("Run `kobo restore <b>` -- now.", "Run <code>kobo restore &lt;b&gt;</code> -- now."),
    ],
)
def test_advice_names_the_apps_own_controls(message, shown):
    assert in_the_app(message) == shown


def test_the_html_report_is_one_file_with_the_answer_and_its_charts(office, client, tmp_path):
    office.run("report", "--html", tmp_path / "r.html", "--context", "domain=law")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    page = SimpleNamespace(text=html)
    assert not soup_of(page).select("img, [src], a, link[rel=stylesheet]")
    assert (
        "lawyer" in text_of(page, ".lead") and "Domain: law" in text_of(page) and len(figures_of(page)) == 3
    )
    assert "Cannot write" in office.run("report", "--html", tmp_path / "no" / "r.html", status=2).output
