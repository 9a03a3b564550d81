import json
import sys
from pathlib import Path

from model_server import Raw

TOOL_SERVER = Path(__file__).parents[1] / "support" / "tool_server.py"
PRICES = """
import pandas as pd

def good(symbol, start):
    return pd.DataFrame({"Close": [1.0, 2.0]}, pd.date_range(start, periods=2))

def bad(symbol, start):
    raise OSError("key=secret")
"""


def live(office, status=0):
    found = json.loads(office.run("doctor", "--live", "--format", "json", status=status).stdout)
    return {
        each["check"].removeprefix("live: "): f"{each['status']} {each['remedy']}"
        for each in found
        if each["check"].startswith("live")
    }


def test_each_model_is_asked_once_and_its_cost_is_recorded(office):
    office.configure(
        f'models.openai_url = "{office.server.url}"',
        'models.openai_model = "gpt-5"',
        'market.price_source = "none"',
    )
    office.run("doctor")
    assert not office.server.requests
    troubles = {
        "gpt-5": Raw(status=429, error={"code": "insufficient_quota"}),
        "claude-opus-5-6": Raw(status=500),
    }
    office.server.script = lambda asked: troubles.get(asked.body["model"])
    found = live(office, status=1)
    assert "no credit" in found["gpt-5"] and "problem HTTP 500" in found["claude-opus-5-6"]
    assert found["claude-sonnet-5-6"].startswith("ok") and "$0.0040" in found["claude-sonnet-5-6"]
    assert "$0.0042 in all" in found["cost"]
    assert len(office.server.requests) == len(office.stored("model_call")) == 4


def test_tool_servers_and_the_price_source_are_tried_and_nothing_is_stored(office, tmp_path):
    (office.folder.root / "prices.py").write_text(PRICES)
    command = json.dumps([sys.executable, str(TOOL_SERVER), str(tmp_path / "posted")])
    office.configure(
        "models.enabled = false",
        'market.price_source = "prices.py:good"',
        f'tools.servers.notes = {{ command = {command}, writes = {{ post = ["pm"] }} }}',
        f'tools.servers.typo = {{ command = {command}, reads = {{ lok = ["pm"] }} }}',
        'tools.servers.gone = { command = ["no-such-program"] }',
    )
    found = live(office, status=1)
    assert [each.split()[0] for each in found.values()] == ["ok", "problem", "problem", "ok"]
    assert "lok" in found["tool server typo"] and "SPY: 2" in found["prices"]
    assert not ((tmp_path / "posted").exists() or office.stored("price") or office.server.requests)
    office.configure("models.enabled = false", 'market.price_source = "prices.py:bad"')
    assert live(office, status=1) == {"prices": "problem Asked for SPY, the source raised OSError."}


def test_a_local_model_with_no_address_and_a_paid_one_priced_as_free_are_pointed_out(office):
    office.configure('models.t4_model = "mine"', "models.prices = { claude-sonnet-5-6 = [0, 0] }")
    said = office.run("doctor", "--format", "csv", status=1).stdout
    assert "without models.t4_url" in said and "no budget limits it" in said
