import pytest

from kobo.base.errors import KoboError
from kobo.importers.regrading import regrade

CALLS = """\
question,agent,made_at,answer,correct,domain,symbol,horizon_days
by domain,a,2024-01-02,up,1,spy,,
own horizon,a,2025-01-02,up,1,macro,SPY,3
no prices,a,2024-01-02,up,1,QQQ,,
ungraded,a,2024-01-02,up,,SPY,,
"""
PRICES = "date,close\n2024-01-02,470\n2024-01-03,471\n"


def test_graded_questions_with_prices_are_patched_once(importer):
    importer.load("calls", CALLS)
    importer.load("prices", PRICES, "SPY.csv")
    result = regrade(importer.ledger, 0)
    assert (result.patched, result.awaiting_prices, result.skipped.total()) == (2, 1, 1)
    assert "no prices for their symbol or domain: 1" in result.summary
    patched = [each for each in importer.stored("question") if each.get("is_regraded")]
    assert [(each["question"], each["symbol"], each["horizon_days"]) for each in patched] == [
        ("by domain", "SPY", 0),
        ("own horizon", "SPY", 3),
    ]
    again = regrade(importer.ledger, 5)
    assert (again.entry_id, again.already_regraded) == (None, 2)
    assert importer.load("calls", CALLS).receipt.entry_id is None


def test_a_horizon_is_never_assumed(importer):
    importer.load("prices", PRICES, "SPY.csv")
    importer.load("calls", "\n".join(CALLS.splitlines()[:2]))
    with pytest.raises(KoboError, match="--horizon-days"):
        regrade(importer.ledger, None)
    importer.load("calls", CALLS)
    result = regrade(importer.ledger, None)
    assert result.patched == 1
    assert "no horizon (pass --horizon-days N): 1" in result.summary


def test_without_prices_it_is_refused(importer):
    importer.load("calls", CALLS)
    with pytest.raises(KoboError, match="kobo import prices"):
        regrade(importer.ledger, 1)
    importer.load("prices", PRICES, "XLK.csv")
    with pytest.raises(KoboError, match="cover XLK"):
        regrade(importer.ledger, 1)
