import shutil

import pytest
from click.testing import CliRunner
from damage import DAMAGES, damage
from pipeline import build

from kobo import KoboError, Workspace
from kobo.base.folder import Folder
from kobo.cli import main
from kobo.settings.workspace import written_settings
from kobo.warehouse.lost_settings import lost_settings_notice
from kobo.warehouse.snapshot import current_version, open_snapshot, publish
from kobo.warehouse.store import open_warehouse

CALLS = """
    question,agent,made_at,correct,resolved_at
    q,ann,2026-01-05,1,2026-01-06
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("built"), CALLS, settings="credibility.half_life_days = 30").folder


@pytest.fixture
def folder(built, kobo_home):
    return Folder(shutil.copytree(built.root, kobo_home / "default"))


def published(folder, name):
    return folder.snapshots / current_version(folder) / name


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("name", ["../CURRENT", "manifest.json", "calls.parquet"])
def test_readers_say_that_a_refresh_rebuilds_it_and_the_ledger_is_still_served(folder, name, how):
    damage(published(folder, name), how)
    with pytest.raises(KoboError, match="kobo refresh"):
        Workspace.open().table("calls")
    assert "kobo refresh" in CliRunner().invoke(main, ["doctor"], catch_exceptions=False).stdout
    assert CliRunner().invoke(main, ["verify"]).exit_code == 0


def test_a_table_that_is_spoiled_inside_is_reported_and_not_carried_forward(folder):
    content = (path := published(folder, "calls.parquet")).read_bytes()
    path.write_bytes(content[:4] + bytes(200) + content[204:])
    with pytest.raises(KoboError, match=r"calls\.parquet cannot be read"):
        Workspace.open().table("calls")
    with open_warehouse(folder) as warehouse:
        for table in ("calls", "team_levels"):
            kind = warehouse.query(
                "select table_type from information_schema.tables where table_name = ?", table
            )
            warehouse.connection.execute(f"drop {kind.iloc[0, 0].removeprefix('BASE ')} {table}")
        publish(warehouse, folder, ["calls", "team_levels"], written_settings(folder))
    assert list(open_snapshot(folder).files) == ["team_levels"]


@pytest.mark.parametrize("how", DAMAGES)
def test_scores_are_read_with_a_warning_when_the_ledger_is_lost(folder, how, caplog):
    damage(folder.ledger_file, how)
    assert Workspace.open().credibility("ann", "2026-02-01").n == 1
    assert "kobo restore BACKUP" in caplog.text
    assert folder.ledger_file.exists() == (how != "deleted")


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_settings_that_have_gone_are_named(folder, how):
    assert lost_settings_notice(folder, written_settings(folder)) is None
    folder.settings_file.write_text("credibility.half_life_days = 60")
    assert lost_settings_notice(folder, written_settings(folder)) is None
    damage(folder.settings_file, how)
    assert "credibility.half_life_days (was 30" in lost_settings_notice(folder, written_settings(folder))
