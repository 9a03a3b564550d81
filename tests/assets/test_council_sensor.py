import dagster as dg
from model_server import Raw

from kobo.settings.workspace import written_settings
from kobo_assets.assets.councils import council_decisions
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.sensors.agents import agent_sensors


def test_a_marked_question_runs_once_and_a_failed_run_is_tried_again(office, monkeypatch):
    resources = {"workspace": WorkspaceResource(root=str(office.folder.root))}
    sensor = agent_sensors(written_settings(office.folder).schedule)[0]
    instance = dg.DagsterInstance.ephemeral()

    def tick():
        with dg.build_sensor_context(instance=instance, resources=resources) as context:
            requests = list(sensor(context))
        options = {"resources": resources, "instance": instance, "raise_on_error": False}
        return [
            dg.materialize([council_decisions], each.run_config, tags=each.tags, **options).success
            for each in requests
        ]

    office.workspace.record_call("logged", "a", answer="yes")
    assert tick() == []
    office.workspace.record_question("Ship?", options="yes|no", convene=True)
    office.server.script = lambda _: Raw(status=401)
    assert (tick(), tick()) == ([False], [])
    office.server.script = lambda _: None
    monkeypatch.setattr("kobo_assets.sensors.agents.seconds_until_retry", lambda *_: 0)
    assert (tick(), tick()) == ([True], [])
    assert [each["action"] for each in office.stored("decision")] == ["yes"]
