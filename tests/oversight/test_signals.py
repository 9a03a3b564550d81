from datetime import timedelta

import pytest
from forecasts_of import forecasts_of
from pipeline import Team
from results_of import results_of
from simulated import as_csv, yes_no_log
from webhook import webhook

from kobo.oversight.digests import watch, write_digest, write_weekly_report
from kobo.oversight.post_mortems import hold_post_mortems
from kobo.oversight.webhook import post_signals


def publish(team):
    team.build()
    forecasts_of(team, **team.compute("autonomy_scores"), **vars(results_of(team)))


def test_each_signal_is_raised_and_sent_once(office, monkeypatch):
    office.run("task", "Sign the lease")
    office.run("task", "Later", "--queue")
    office.workspace.record_question("due", resolve_by=office.ledger.clock())
    for number in range(12):
        office.workspace.record_review(None, "pm", "approved", task=f"t{number}")
    team = Team(
        office.folder.root,
        office.ledger.clock() + timedelta(days=4),
        office.settings + "\nmodels.month_budget_usd = 0.001",
    )
    publish(team)
    monkeypatch.setattr("kobo.oversight.digests.month_spending_usd", lambda _: 0.0009)
    with webhook(monkeypatch) as hook:
        for step in (watch, write_weekly_report, write_digest, post_signals) * 2:
            step(team.workspace.session())
    urgent = ["budget", "council_suggested", "digest", "stalled_task", "stalled_task", "weekly_report"]
    assert sorted(each.partition(":")[0] for each in hook.received) == urgent
    assert sorted(each["kind"] for each in office.stored("signal")) == sorted(
        [*urgent, "knowledge_gap", "overdue_outcome", "promotion"]
    )


@pytest.mark.parametrize(("skill", "owner"), [(0.9, "pm"), (0.5, None)])
def test_a_bad_miss_leaves_a_lesson_in_its_owners_later_prompts(office, skill, owner):
    team = Team(office.folder.root, office.ledger.clock(), office.settings)
    team.take("calls", as_csv(yes_no_log({"pm": skill, "finance": 0.5}, 100)))
    team.workspace.council("Should we launch?", members=["pm", "finance"])
    team.now += timedelta(seconds=1)
    team.workspace.record_outcome("Should we launch?", "no", pnl=-100)
    publish(team)
    assert [hold_post_mortems(team.workspace.session()) for _ in range(2)] == [1, 0]
    assert [each.get("agent") for each in office.stored("document") if each.get("layer") == "lesson"] == [
        owner
    ]
    team.workspace.council("Should we hire?", members=["pm", "finance"])
    assert sum("lessons_from_your_past_work" in asked.given for asked in office.server.requests) == bool(
        owner
    )
