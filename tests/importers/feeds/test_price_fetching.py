import json

import pandas as pd
from pipeline import Team

from kobo.importers.feeds.price_fetching import fetch_prices
from kobo.settings.workspace import written_settings

DAYS = pd.bdate_range("2024-01-01", "2024-01-19")
CALLS = (
    "question,agent,made_at,answer,symbol,horizon_days\nq,a,2024-01-04,up,SIM,5\nlost,a,2024-01-04,up,GONE,5"
)


def after_a_split(symbol, start):
    """Four for one, so the download's closes are a quarter of the stored ones."""
    if symbol != "SIM":
        raise OSError("key=secret")
    closes = pd.Series(range(100, 100 + len(DAYS)), DAYS.tz_localize("America/New_York")) / 4
    return pd.DataFrame({"Close": closes, "Adj Close": closes}).loc[str(start) :]


def test_a_download_after_a_split_is_no_loss_and_a_missing_symbol_is_overdue(tmp_path):
    team = Team(tmp_path, "2024-01-19T15:00")
    team.take("calls", CALLS)
    team.take(
        "prices", pd.DataFrame({"date": DAYS[:5], "close": range(100, 105)}).to_csv(index=False), symbol="SIM"
    )
    gone, fetched = fetch_prices(team.ledger, written_settings(team.folder), after_a_split, set())
    # The last day is still trading.
    assert (gone.error, fetched.added) == ("its source raised OSError", len(DAYS) - 5 - 1)
    assert round(team.build()["graded_calls"]["signed_return"].item(), 9) == round(108 / 103 - 1, 9)
    assert team.compute("overdue_questions")["overdue_questions"]["question"].tolist() == ["lost"]
    team.now = "2024-01-12"
    assert "lost" not in team.build().compute("overdue_questions")["overdue_questions"]["question"].tolist()


def test_a_fetched_bar_is_dated_and_closed_by_its_own_exchange(tmp_path):
    # Hong Kong has closed on the 10th, and New York has not opened.
    team = Team(tmp_path, "2024-01-10T09:00")
    team.take("calls", "question,agent,made_at,answer,symbol,horizon_days\nq,a,2024-01-09,up,0700.HK,1")
    days = pd.date_range("2024-01-09", periods=3, tz="Asia/Hong_Kong").tz_convert("UTC")
    frame = pd.DataFrame({"Close": [100, 110, 90]}, days)
    (fetched,) = fetch_prices(team.ledger, written_settings(team.folder), lambda *_: frame, set())
    assert fetched.added == 2
    assert round(team.build()["graded_calls"]["signed_return"].item(), 9) == 0.1


def test_the_doctor_names_each_problem_with_its_remedy(office):
    assert "sk-secret" not in office.run("doctor").stdout
    for setting, remedy in (('models.t1 = "new"', "has no price"), ("modles.t1 = 1", "no such setting")):
        office.configure(setting)
        found = json.loads(office.run("doctor", "--format", "json", status=1).stdout)
        assert [remedy in each["remedy"] for each in found if each["status"] == "problem"] == [True]
