"""Fetching through the real fredapi, from a loopback server that speaks FRED's XML."""

import logging
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.etree.ElementTree import fromstring

import pytest
from fredapi import Fred

from kobo.base.errors import KoboError
from kobo.importers.feeds import fred as fred_module
from kobo.importers.feeds.fred import fetch_series
from kobo.importers.importing import ImportOptions, import_file
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import MARKET_VALUE
from kobo.settings import MarketSettings

KEY = "0123456789abcdef0123456789abcdef"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append(query)
        faults = self.server.faults.get(query["series_id"])
        fault = faults.pop(0) if faults else None
        if fault == "hang":
            self.server.is_closing.wait(10)
        if fault in ("hang", "drop"):
            return
        if fault == "html":
            status, body = 200, "<html><br></html>"
        elif fault:
            status, body = fault, f'<error code="{fault}" message="Bad key {query["api_key"]}."/>'
        else:
            values = self.server.series[query["series_id"]].items()
            start = query.get("observation_start", "")
            rows = "".join(f'<observation date="{day}" value="{v}"/>' for day, v in values if day >= start)
            status, body = 200, f'<?xml version="1.0" encoding="utf-8" ?><observations>{rows}</observations>'
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def fred(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fred_module, "_FIRST_WAIT_SECONDS", 0)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.faults, server.is_closing = [], {}, threading.Event()
    server.series = {
        "SP500": {"2024-01-02": "4742.83", "2024-01-15": ".", "2024-01-16": "4765.98"},
        "VIXCLS": {"2024-01-16": "13.84"},
        "DFF": {"2024-01-16": "5.33", "2024-01-31": "5.33"},
    }
    server.settings = MarketSettings(fred_url=f"http://127.0.0.1:{server.server_port}/fred")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.is_closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.sqlite", lambda: datetime(2024, 1, 31, 12, tzinfo=UTC))


def stored(ledger, series):
    with ledger.read() as reader:
        return {fields["date"]: fields["value"] for fields in reader.current(MARKET_VALUE, [series])}


def import_index(ledger, rows):
    path = ledger.path.with_name("index.csv")
    path.write_text(f"date,close\n{rows}")
    import_file(ledger, "market", path, ImportOptions(series="sp500"))


def test_published_values_are_stored_and_dots_are_not(fred, ledger):
    result = fetch_series(ledger, fred.settings, f"{KEY}\n")
    assert (result.added, result.errors) == (4, [])
    assert stored(ledger, "sp500") == {"2024-01-02": 4742.83, "2024-01-16": 4765.98}
    assert stored(ledger, "fed_funds") == {"2024-01-16": 5.33}
    assert {request["api_key"] for request in fred.requests} == {KEY}


def test_a_later_fetch_asks_only_for_the_last_days(fred, ledger):
    fetch_series(ledger, fred.settings, KEY)
    fred.series["SP500"] |= {"2024-01-16": "4766.5", "2024-01-17": "4739.21"}
    index, *others = fetch_series(ledger, fred.settings, KEY).series
    assert [request["observation_start"] for request in fred.requests[3:]] == ["2024-01-09"] * 3
    assert (index.added, index.corrected) == (1, 1)
    assert [each.entry_id for each in others] == [None, None]


def test_imported_history_is_kept_and_rounding_corrects_nothing(fred, ledger):
    import_index(ledger, "2004-01-02,1108.48\n2024-01-02,4742.830078125\n")
    fetch_series(ledger, fred.settings, KEY)
    assert fred.requests[0]["observation_start"] == "2023-12-26"
    assert stored(ledger, "sp500") == {
        "2004-01-02": 1108.48,
        "2024-01-02": 4742.830078125,
        "2024-01-16": 4765.98,
    }


def test_a_short_imported_history_is_filled_in(fred, ledger):
    import_index(ledger, "2024-01-30,4924.97\n")
    fetch_series(ledger, fred.settings, KEY)
    assert min(stored(ledger, "sp500")) == "2024-01-02"


def test_the_index_is_not_joined_to_a_fund(fred, ledger):
    import_index(ledger, "2023-12-29,475.31\n")
    (error,) = fetch_series(ledger, fred.settings, KEY).errors
    assert "from 475.31" in error
    assert len(stored(ledger, "sp500")) == 1


@pytest.mark.parametrize("fault", [429, 503, "drop", "html"])
def test_a_passing_failure_is_tried_again(fred, ledger, fault):
    fred.faults["SP500"] = [fault, fault]
    assert fetch_series(ledger, fred.settings, KEY).errors == []
    assert len(stored(ledger, "sp500")) == 2


def test_a_silent_server_times_out(fred, ledger):
    fred.faults["DFF"] = ["hang"]
    settings = fred.settings.model_copy(update={"timeout_seconds": 0.5, "attempts": 1})
    assert "timed out" in fetch_series(ledger, settings, KEY).series[-1].error


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (500, 3)])
def test_a_failing_series_is_reported_without_the_key_and_stops_no_other(fred, ledger, caplog, status, tries):
    caplog.set_level(logging.DEBUG)
    fred.faults["SP500"] = [status] * 5
    result = fetch_series(ledger, fred.settings, KEY)
    assert result.errors == [f"FRED did not give SP500: HTTP {status}, Bad key [key]."]
    assert sum(request["series_id"] == "SP500" for request in fred.requests) == tries
    assert stored(ledger, "vix") == {"2024-01-16": 13.84}
    assert KEY not in caplog.text + repr(result)
    assert KEY.encode() not in ledger.path.read_bytes()


def test_a_malformed_address_does_not_show_the_key(fred, ledger):
    settings = fred.settings.model_copy(update={"fred_url": f"{fred.settings.fred_url} x"})
    errors = fetch_series(ledger, settings, KEY).errors
    assert len(errors) == 3
    assert all("api_key=[key]" in error for error in errors)


def test_an_empty_key_is_refused(fred, ledger):
    with pytest.raises(KoboError, match="FRED_API_KEY"):
        fetch_series(ledger, fred.settings, " ")


def test_fredapi_still_makes_its_request_through_the_private_method_that_is_overridden(fred):
    asked = []

    class Recording(Fred):
        def _Fred__fetch_data(self, url):
            asked.append(url)
            return fromstring('<observations><observation date="2024-01-02" value="1.5"/></observations>')

    client = Recording.__new__(Recording)
    client.root_url = fred.settings.fred_url
    assert client.get_series("DFF").tolist() == [1.5]
    assert (asked, fred.requests) == ([f"{client.root_url}/series/observations?series_id=DFF"], [])


def test_the_doctor_tries_the_key_once_and_stores_nothing(fred, office, monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", KEY)
    address = f'market.fred_url = "{fred.settings.fred_url}"'
    office.configure(address, "models.enabled = false", 'market.price_source = "none"')
    fred.series["VIXCLS"][today := f"{datetime.now(UTC):%Y-%m-%d}"] = "15"
    assert f"latest VIX is of {today}" in office.run("doctor", "--live", "--format", "csv").stdout
    fred.faults["VIXCLS"] = [500]
    said = office.run("doctor", "--live", "--format", "csv", status=1).stdout
    assert "HTTP 500" in said and KEY not in said
    assert len(fred.requests) == 2 and not office.stored("market_value")
