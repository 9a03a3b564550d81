"""The demo's councils. They really sit and are really weighed, but what each member says is scripted."""

from collections.abc import Callable

from kobo.agents.council.convening import convene
from kobo.agents.council.members import Brief
from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.agents.messages import ABSTAIN
from kobo.demo.market import SECTORS
from kobo.demo.team import HORIZON_DAYS
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import COUNCIL
from kobo.records.question_ids import market_question
from kobo.records.typed_records import Question
from kobo.session import Session

_TECHNOLOGY = "Where does technology go next?"
# For each symbol, each member's answer, confidence and explanation.
_VIEWS = {
    "SIMT": {
        "sector_expert": ("up", 0.85, "Chip orders are running ahead of deliveries."),
        "cheap_model": ("up", 0.7, "Pullbacks in this sector have been short."),
        "overconfident": ("down", 0.95, "Valuations cannot hold."),
        "news_reader": ("down", 0.8, "This week's headlines are gloomy."),
        "coin_flipper": ("down", 0.52, "It feels like a down week."),
    },
    "SIMH": {
        "sector_expert": ("down", 0.55, "Drug prices are under review, though this is not my sector."),
        "cheap_model": ("up", 0.65, "Defensive shares are drawing buyers."),
        "overconfident": ("down", 0.95, "The sector is certain to lag."),
        "news_reader": ("down", 0.6, "A large trial has been delayed."),
        "coin_flipper": ("down", 0.52, "It rose last time."),
    },
    "SIMF": {
        "sector_expert": ("up", 0.55, "Banks are lending more to technology firms."),
        "cheap_model": ("up", 0.75, "Steady rates protect the banks' margins."),
        "overconfident": ("up", 0.95, "Nothing can stop the banks."),
        "news_reader": ("down", 0.7, "A regulator has opened an inquiry."),
        "coin_flipper": ("up", 0.52, "It fell last time."),
    },
}
_ASSUMPTIONS = {"up": "No bad news arrives this week.", "down": "Buyers do not return this week."}


def _scripted(name: str) -> Callable[[Brief], object]:
    def member(brief: Brief) -> object:
        if not brief.market or brief.market.symbol not in _VIEWS:
            return {"answer": ABSTAIN, "open_questions": [f"The demo scripts only {', '.join(_VIEWS)}."]}
        answer, confidence, why = _VIEWS[brief.market.symbol][name]
        # Each cites a different reading of the market, for as long as there are enough.
        cited = brief.evidence[list(_VIEWS["SIMT"]).index(name) % len(brief.evidence)]
        return {
            "answer": answer,
            "confidence": confidence,
            "explanation": why,
            "assumptions": [_ASSUMPTIONS[answer]],
            "claims": [{"text": cited.text, "evidence": cited.label, "quote": cited.text}],
        }

    member.__name__ = name
    return member


# The demo's kobo.toml names these, so that a council started by a sensor or by a visitor has them too.
sector_expert, cheap_model, overconfident, news_reader, coin_flipper = map(_scripted, _VIEWS["SIMT"])
MEMBER_SPECS = [f"{__name__}:{name}" for name in _VIEWS["SIMT"]]


def hold_councils(session: Session) -> None:
    _convene(session, "Where does the health sector go next?", "SIMH")
    _convene(session, _TECHNOLOGY, "SIMT")
    _leave_a_question_for_the_sensor(session)


def technology_council(session: Session) -> Minutes | None:
    """The minutes of the council that the story tells of, unless they have been erased."""
    with session.ledger.read() as reader:
        held = read_minutes(reader, list(reader.subjects(COUNCIL)))
    return next((each for each in held if each.text.startswith(_TECHNOLOGY)), None)


def _convene(session: Session, text: str, symbol: str) -> None:
    context = {"domain": "markets", "sector": SECTORS[symbol]}
    convene(session, text, symbol=symbol, horizon_days=HORIZON_DAYS, context=context)


def _leave_a_question_for_the_sensor(session: Session) -> None:
    """Mark a question, so that `kobo up` holds its council as a run that can be seen in Dagster."""
    name = market_question("SIMF", f"{session.now():%Y-%m-%d}", 10)
    asked = Question(
        question=name, text="Where does finance go next?", symbol="SIMF", horizon_days=10, convene=True
    )
    with session.ledger.write("simulated") as writer:
        record(writer, [asked])
