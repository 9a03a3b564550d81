"""MLflow's registry and run names follow the ledger, whatever changed it."""

import shutil
from datetime import datetime

import pytest
from click.testing import CliRunner
from pipeline import Team

from kobo.cli import main
from kobo.tracking.experiments import DESCRIPTION, TUNING
from kobo.tracking.ledger_mirror import mirror_ledger
from kobo.tracking.runs import open_run
from kobo.tracking.statuses import PROMOTED
from kobo.tracking.store import open_client
from kobo.tuning.promotion_and_rollback import promote, register

HALF_LIFE = "credibility.half_life_days"


@pytest.fixture
def team(kobo_home):
    return Team(kobo_home / "default")


def kobo(*arguments):
    result = CliRunner().invoke(main, [str(each) for each in arguments])
    assert result.exit_code == 0, result.output
    return result.output


def promoted(team, days):
    """Promote a half-life as a search would. Returns its run's id."""
    with open_run(team.folder, TUNING, "a search", {"result": PROMOTED}) as run:
        version = register(team.ledger, "credibility", {HALF_LIFE: days}, datetime(2026, 1, 1), run.run_id)
        promote(team.ledger, version, "it won")
    mirror_ledger(team.folder, team.ledger)
    return run.run_id


def last_entry(team):
    with team.ledger.read() as reader:
        return reader.entries()[-1].id


def aliases(team):
    """The half-life that each alias points to."""
    client = open_client(team.folder)
    return {
        alias: client.get_model_version("credibility", number).tags[HALF_LIFE]
        for alias, number in client.get_registered_model("credibility").aliases.items()
    }


def names(team, *runs):
    return [open_client(team.folder).get_run(run).info.run_name for run in runs]


def headline(team):
    return open_client(team.folder).get_experiment_by_name(TUNING).tags[DESCRIPTION]


def test_mlflow_follows_a_rollback_and_the_undoing_of_each_step(team):
    runs = promoted(team, 10), promoted(team, 20)
    promotion = last_entry(team)
    kobo("rollback")
    assert aliases(team) == {"champion": "10"}
    assert names(team, *runs) == ["IN FORCE: credibility v1", "rolled back: credibility v2"]

    kobo("undo", last_entry(team))
    assert aliases(team) == {"champion": "20"}
    assert names(team, *runs) == ["replaced: credibility v1", "IN FORCE: credibility v2"]
    assert f"credibility: [version 2](#/experiments/1/runs/{runs[1]}?" in headline(team)
    assert "calibration: the defaults" in headline(team)

    kobo("undo", promotion)
    assert aliases(team) == {"champion": "10", "challenger": "20"}
    assert names(team, *runs) == ["IN FORCE: credibility v1", "promotion undone: credibility v2"]

    kobo("undo", promotion - 1)
    assert aliases(team) == {"champion": "10"}
    assert names(team, *runs, promoted(team, 30)) == [
        "replaced: credibility v1",
        "undone: credibility v2",
        "IN FORCE: credibility v3",
    ]
    assert aliases(team) == {"champion": "30"}


def test_mlflow_follows_a_restore_after_which_a_number_is_given_out_again(team, tmp_path):
    first = promoted(team, 10)
    kobo("backup", tmp_path / "backup.zip")
    lost = promoted(team, 20)
    for file in team.folder.root.glob(f"{team.folder.ledger_file.name}*"):
        file.unlink()
    kobo("restore", tmp_path / "backup.zip")
    assert aliases(team) == {"champion": "10"}
    assert names(team, first, lost) == ["IN FORCE: credibility v1", "undone: credibility v2"]

    team = Team(team.folder.root)
    assert names(team, lost, promoted(team, 30)) == ["undone: credibility v2", "IN FORCE: credibility v2"]
    assert aliases(team) == {"champion": "30"}


def test_a_users_changes_in_mlflow_are_mended_or_left_alone(team):
    client = open_client(team.folder)
    client.create_registered_model("mine", description="My own")
    deleted, _ = promoted(team, 10), promoted(team, 20)
    client.delete_run(deleted)
    client.delete_model_version("credibility", "2")
    client.set_registered_model_alias("credibility", "champion", "1")
    mirror_ledger(team.folder, team.ledger)
    assert aliases(team) == {"champion": "20"}
    assert client.get_registered_model("mine").description == "My own"


def test_a_champion_that_kobo_toml_overrules_is_not_called_in_force(team):
    run = promoted(team, 10)
    team = Team(team.folder.root, settings=f"{HALF_LIFE} = 99")
    mirror_ledger(team.folder, team.ledger)
    assert names(team, run) == ["overruled by kobo.toml: credibility v1"]
    assert f"credibility: the defaults, with kobo.toml's {HALF_LIFE}" in headline(team)


def test_a_rollback_stands_when_mlflow_cannot_be_updated(team):
    promoted(team, 10)
    shutil.rmtree(team.folder.mlflow_home)
    team.folder.mlflow_home.touch()
    assert "until the next refresh" in kobo("rollback")
    assert "rolled back" in kobo("models")
