import json
from datetime import datetime

import dagster as dg
import pandas as pd
import pytest
from pipeline import Team
from results_of import results_of

from kobo.agents.messages import Output
from kobo.agents.tasks.drafting import DraftedSubtask
from kobo.agents.tasks.planning import Subtask, TaskRouting, learned_complexity
from kobo.agents.tasks.running import Work, submit
from kobo.evals.work_metrics import eval_targets
from kobo.oversight.approvals import hand_in
from kobo.oversight.reviews import review_task
from kobo.training.adapters import roll_back_if_approval_fell
from kobo.tuning.promotion_and_rollback import promote, register
from kobo_assets.assets.learning import golden_evals
from kobo_assets.resources.workspace import WorkspaceResource

pytestmark = pytest.mark.slow


def reviewed(office, verdicts):
    """Tasks whose goal and coverage tell whether they will be approved."""
    session = office.workspace.session()
    for is_good in verdicts:
        goal = "an easy note" if is_good else "a hard proof"
        output = Output(
            answer="x", stated_confidence=0.95, signals={"coverage": float(is_good), "consistency": 1}
        )
        part = DraftedSubtask(subtask=Subtask(id="1", goal=goal), output=output, evidence=[], objections=[[]])
        route = TaskRouting(task_type="general", complexity=0.5, stakes="low", tier="t2", agent="pm")
        name = submit(session.ledger, goal)
        hand_in(
            session,
            {"task": name, "goal": goal},
            Work(route=route, variant="v", text="x", confidence=0.5, parts=[part]),
            [],
        )
        review_task(session.ledger, name, is_good, "Ada")


def test_with_no_key_the_nightly_job_runs_retrieval_and_lists_what_it_left_out(office, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = dg.materialize(
        [golden_evals], resources={"workspace": WorkspaceResource(root=str(office.folder.root))}
    )
    (made,) = result.asset_materializations_for_node("golden_evals")
    assert "faithfulness" in made.metadata["left_out"].value
    assert {row.data["metric"] for row in made.metadata["preview"].records} == {
        "passed",
        "context_recall",
        "correct_abstention",
    }


def test_a_comparison_shows_its_cost_first_finds_the_better_system_and_can_be_judged_blind(office, tmp_path):
    office.know(colour="The logo colour is teal.")
    cases = [
        {"id": str(number), "input": "The logo colour?", "must_include": ["teal"]} for number in range(30)
    ]
    (path := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    office.server.script = lambda asked: {"answer": "Teal" if asked.given.get("evidence") else "Red"}
    command = ["eval", "B0", "B1", "--cases", path, "--format", "json"]
    assert "about $" in office.run(*command, status=2).stderr and not office.server.requests
    (verdict,) = json.loads(office.run(*command, "--yes", "--blind", tmp_path / "blind.csv").stdout)
    assert (verdict["gain"], verdict["verdict"]) == (1, "ship")
    sheet = pd.read_csv(tmp_path / "blind.csv")
    assert set(sheet["A"]) == {"Teal", "Red"}
    sheet.assign(better=sheet["A"].eq("Teal").map({True: "A", False: "b"})).to_csv(
        tmp_path / "blind.csv", index=False
    )
    (preferred,) = json.loads(
        office.run("eval", "--scores", tmp_path / "blind.csv", "--format", "json").stdout
    )
    assert (preferred["measure"], preferred["value"]) == ("B1 preferred", 1)


def test_the_fuller_baselines_run_on_the_starters_decisions_and_record_none(office):
    rows = json.loads(office.run("eval", "B2", "B3", "B4", "--yes", "--format", "json").stdout)
    assert [(row["n"], row["verdict"]) for row in rows] == [(4, "not enough data")] * 2
    assert office.stored("decision") == office.stored("call") == []


def test_metrics_need_data_for_a_verdict_and_refits_are_promoted_on_later_tasks(office, tmp_path):
    def statuses():
        team = Team(office.folder.root, "2030-01-01", office.settings).build()
        table = results_of(team).eval_metrics
        assert set(table["scope_kind"]) == {"team", "agent", "agent_week"}
        return eval_targets(table).set_index("check")["status"]

    reviewed(office, [False] * 3)
    assert set(statuses()) == {"not enough data"} and "Too few" in office.run("refit").stdout
    reviewed(office, [True, False, False] * 35)
    assert statuses()[["first_draft_approval", "task_cost_usd"]].tolist() == ["fail", "pass"]
    assert office.run("refit").stdout.count("is promoted") == 2
    settings = office.workspace.session().settings
    assert (
        learned_complexity("a hard proof", settings.models)
        > 0.85
        > 0.2
        > learned_complexity("an easy note", settings.models)
    )
    assert settings.gates.coverage_weight == 1

    office.run("eval", "--sample", tmp_path / "sheet.csv")
    pd.read_csv(tmp_path / "sheet.csv").assign(accuracy=4).to_csv(tmp_path / "sheet.csv", index=False)
    assert (
        "accuracy,4.0,4.0,4.0,50"
        in office.run("eval", "--scores", tmp_path / "sheet.csv", "--format", "csv").stdout
    )


def test_an_adapter_is_rolled_back_when_approval_falls_five_points(office):
    reviewed(office, [True] * 30)
    promote(
        office.ledger,
        register(office.ledger, "adapter", {"models.t4_adapter": "a"}, datetime(2026, 1, 1), "run"),
        "",
    )
    reviewed(office, [True] * 29 + [False])
    assert not roll_back_if_approval_fell(office.workspace.session())
    reviewed(office, [False])
    assert "100% to 94%" in roll_back_if_approval_fell(office.workspace.session())
    assert office.workspace.session().settings.models.t4_adapter == ""
