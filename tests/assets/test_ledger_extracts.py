"""The steps that copy from the ledger, and the steps and checks that read their tables."""

from datetime import datetime

import dagster as dg
import pandas as pd
import pytest
from pipeline import Team

from kobo.admin.erasure import forget
from kobo.agents.tasks.planning import TaskRouting
from kobo.agents.tasks.running import Work, submit
from kobo.base.errors import KoboError
from kobo.importers.documents.importing import store_documents
from kobo.ledger.earlier_reader import EarlierReader
from kobo.ledger.undo import undo
from kobo.oversight.approvals import hand_in
from kobo.oversight.reviews import review_task
from kobo.serving.settings_in_force import read_standings
from kobo.tuning.promotion_and_rollback import promote, register
from kobo.tuning.promotion_table import standings_of
from kobo.warehouse.snapshot import open_snapshot
from kobo_assets.assets.target_checks import metric_checks
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource


def review(team, *verdicts, prefix="t"):
    rows = [f"{prefix}{n},pm,{verdict},2026-01-05,Ask {n},Draft" for n, verdict in enumerate(verdicts)]
    return team.take("reviews", "\n".join(["task,agent,verdict,reviewed_at,prompt,draft", *rows]))


def test_an_extract_ignores_what_was_written_or_undone_after_the_load(tmp_path):
    team = Team(tmp_path)
    loaded = review(team, "approved")
    team.build()
    review(team, "rejected", "rejected", prefix="later")
    undo(team.ledger, loaded.receipt.entry_id)
    tables = team.compute("reviewed_drafts", "work_observations")
    assert tables["reviewed_drafts"]["task"].tolist() == ["t0"]
    assert tables["work_observations"].values.tolist() == [
        ["first_draft_approval", "pm", pd.Timestamp("2026-01-05"), 1]
    ]
    assert team.build().compute("reviewed_drafts")["reviewed_drafts"]["task"].tolist() == ["later0", "later1"]
    with team.ledger.read() as reader, pytest.raises(KoboError, match="not the one"):
        EarlierReader(reader, 1, "another ledger's hash")


def test_forgetting_a_document_takes_the_drafts_that_quote_it_out_of_the_warehouse(tmp_path):
    team = Team(tmp_path, settings='memory.embeddings = "none"')
    store_documents(team.ledger, [{"document": "plan", "text": "Zanzibar"}])
    name = submit(team.ledger, "Where to?")
    route = TaskRouting(task_type="general", complexity=0.5, stakes="low", tier="t2", agent="pm")
    work = Work(route=route, variant="v", text="Zanzibar", confidence=0.5, parts=[])
    hand_in(team.workspace.session(), {"task": name, "goal": "Where to?"}, work, ["plan"])
    review_task(team.ledger, name, True, "Ada")
    triggers = team.build().compute("training_triggers")["training_triggers"]
    assert triggers.set_index("training")["have"].to_dict() == {"dpo": 0, "persona": 1, "router": 1}
    assert b"Zanzibar" in team.folder.warehouse_file.read_bytes()
    forget(team.folder, team.ledger, ["plan"])
    assert not team.folder.warehouse_file.exists() and open_snapshot(team.folder)


def test_the_promotions_table_gives_the_ledgers_standings(tmp_path):
    team = Team(tmp_path)
    for bins in (5, 20):
        version = register(team.ledger, "other", {"metrics.ece_bins": bins}, datetime(2026, 1, bins), "run")
        if bins == 5:
            promote(team.ledger, version, "")
    found = standings_of(team.build().compute("promotions")["promotions"])["other"]
    assert (found.champion, found.challenger) == (read_standings(team.ledger)["other"].champion, version)


def test_checks_state_their_rule_and_figure_and_warn_only_of_a_clear_miss(tmp_path):
    team = Team(tmp_path, settings="metrics.ece_target = 0.1")
    review(team, *["approved", "approved", "rejected"] * 10)
    team.take(
        "calls", "\n".join(["question,agent,confidence,correct", *(f"q{n},a,0.9,0" for n in range(30))])
    )
    team.build().compute("eval_targets")
    workspace = WorkspaceResource(root=str(team.folder.root))
    definitions = dg.Definitions(
        [dg.AssetSpec("eval_targets")],
        asset_checks=[metric_checks],
        jobs=[dg.define_asset_job("checks", dg.AssetSelection.all_asset_checks())],
        resources={"warehouse": WarehouseResource(workspace=workspace)},
    )
    run = definitions.resolve_job_def("checks").execute_in_process()
    results = {each.check_name: each for each in run.get_asset_check_evaluations()}
    assert {name: each.passed for name, each in results.items()} == {
        "ece": False,
        "first_draft_approval": True,
    }
    assert results["first_draft_approval"].description == (
        "Too close to call: first_draft_approval is 0.667 (0.488 to 0.808) over 30 cases, "
        "and should be at least 0.6."
    )
    assert results["ece"].metadata["limit"].value == 0.1
    rules = {spec.name: spec.description for spec in metric_checks.check_specs}
    assert rules["abstention_rate"].startswith("abstention_rate is from 0.05 to 0.15.")
