import pytest

from kobo import KoboError, Workspace
from kobo.base.folder import find_folder, workspace_names
from kobo.settings.workspace import written_settings


def test_opening_creates_nothing_and_the_first_record_creates_the_default():
    workspace = Workspace.open()
    with pytest.raises(KoboError, match="kobo refresh"):
        workspace.table("calls")
    assert workspace_names() == []
    workspace.record_call("q", "a", answer="up")
    assert workspace_names() == ["default"]


def test_the_only_workspace_is_the_one_meant():
    find_folder("fund").create()
    assert Workspace.open().name == "fund"


def test_a_record_lands_in_the_demo_only_when_asked():
    find_folder("demo").create()
    unasked, asked = Workspace.open(), Workspace.open("demo")
    assert unasked.name == "demo"
    for workspace in (unasked, asked):
        workspace.record_call("q", "a", answer="up")
    assert (unasked.name, asked.name) == ("default", "demo")


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden"])
def test_a_name_cannot_leave_the_home(name):
    with pytest.raises(KoboError, match="cannot name a workspace"):
        Workspace.open(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[credibility]\nhalf_life = 3", "credibility.half_life: there is no such setting"),
        ("[credibility]\nhalf_life_days = -3", "greater than 0"),
        ("[schedule]\ntime_zone = 'Mars'", "not a time zone"),
        ("[credibility", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    folder = find_folder().create()
    folder.settings_file.write_text(text)
    with pytest.raises(KoboError, match=message):
        written_settings(folder)
