"""The question that a market call or decision belongs to, when it has a symbol and no id.

An id has the record's date in UTC. But a record made after that day's close is about another window of
prices than one made before it, so the two must not share a question. The later one then takes the next date.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import NamedTuple

from kobo.base.clock import stamp
from kobo.ledger.reading import Reader
from kobo.market.exchanges import exchange_of
from kobo.market.hours import ONE_DAY, exchange_named
from kobo.records.ledger_schema import CALL, DECISION
from kobo.records.question_ids import aliases_of, market_question


class MarketRecord(NamedTuple):
    symbol: str
    horizon_days: int | None
    # As the ledger spells a time.
    moment: str
    # The agent of a call, where it is known.
    agent: str | None = None
    is_decision: bool = False

    def question_on(self, day: date | str) -> str:
        return market_question(self.symbol, str(day), self.horizon_days)


class _AfterClose(NamedTuple):
    closed_at: str
    next_question: str
    # It is the next morning where the symbol trades, as it is in Tokyo late in the UTC day.
    is_next_day_there: bool


def market_questions(
    reader: Reader | None, records: Sequence[MarketRecord], exchanges: Mapping[str, str]
) -> list[str]:
    """The id for each record. `exchanges` are those that the settings state."""
    names = [each.question_on(each.moment[:10]) for each in records]
    late = {each: found for each in set(records) if (found := _after_close(each, exchanges))}
    if not late:
        return names
    wanted = {each.question_on(each.moment[:10]) for each in late}
    known = _Known(reader, wanted | {each.next_question for each in late.values()})
    for place in sorted(range(len(records)), key=lambda place: records[place].moment):
        record = records[place]
        if record in late and known.takes_next_date(record, names[place], late[record]):
            names[place] = late[record].next_question
        known.add(names[place], record.moment, record.agent, record.is_decision)
    return names


def _after_close(record: MarketRecord, exchanges: Mapping[str, str]) -> _AfterClose | None:
    moment = datetime.fromisoformat(record.moment)
    # A date with no time is before every close, and needs no calendar to be loaded.
    if moment.time() == time.min or moment.date() == date.max:
        return None
    if not (name := exchange_of(record.symbol.upper(), exchanges)):
        return None
    exchange, day = exchange_named(name), moment.date()
    is_next_day_there = moment.astimezone(exchange.zone).date() > day
    closed_at = exchange.hours_on(day).closed_at
    if moment < closed_at or not (is_next_day_there or exchange.is_open_on(day)):
        return None
    return _AfterClose(stamp(closed_at), record.question_on(day + ONE_DAY), is_next_day_there)


class _Known:
    """The calls and decisions on some questions: those in the ledger, and those placed since."""

    def __init__(self, reader: Reader | None, questions: set[str]) -> None:
        self._call_times: dict[str, set[str]] = {name: set() for name in questions}
        self._records: set[tuple[str, str, str | None, bool]] = set()
        asked_as: dict[str, list[str]] = {}
        for name in questions:
            for alias in aliases_of(name):
                asked_as.setdefault(alias, []).append(name)
        for record_type, field in ((CALL, "made_at"), (DECISION, "decided_at")):
            for stored in reader.current(record_type, asked_as) if reader else ():
                for name in asked_as[stored["question"]] if field in stored else ():
                    self.add(name, stored[field], stored.get("agent"), record_type is DECISION)

    def add(self, question: str, moment: str, agent: str | None, is_decision: bool) -> None:
        if question in self._call_times:
            self._records.add((question, moment, agent, is_decision))
            if not is_decision:
                self._call_times[question].add(moment)

    def takes_next_date(self, record: MarketRecord, question: str, late: _AfterClose) -> bool:
        # A record that is stored stays where it is, so that reading a log again doubles nothing.
        for name in (question, late.next_question):
            if (name, record.moment, record.agent, record.is_decision) in self._records:
                return name != question
        same_day, next_day = self._call_times[question], self._call_times[late.next_question]
        if record.is_decision:
            # A decision follows the calls that led to it.
            if any(moment <= record.moment for moment in next_day):
                return True
            return late.is_next_day_there and not any(moment >= late.closed_at for moment in same_day)
        return late.is_next_day_there or any(moment < late.closed_at for moment in same_day)
