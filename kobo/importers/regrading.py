"""Having prices settle the questions whose grades were imported."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select

from kobo.base.errors import KoboError
from kobo.importers.options import check_horizon
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.ledger.tables import records
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import GRADE, PRICE, QUESTION, RecordType
from kobo.records.symbol_spellings import spellings_of
from kobo.records.typed_records import Question

REGRADE = "regrade"
NO_PRICES = "There are no prices to regrade from. Import them first: `kobo import prices FILE`."
_QUESTIONS_PER_BATCH = 10_000
_NO_HORIZON = "no horizon (pass --horizon-days N)"
_NO_SYMBOL = "no prices for their symbol or domain"


@dataclass(frozen=True)
class RegradeResult:
    entry_id: int | None
    patched: int
    already_regraded: int
    # How many questions could not be patched, by reason.
    skipped: Counter[str]
    # Patched, but called outside the stored prices, so the imported grades stand until prices arrive.
    awaiting_prices: int

    @property
    def summary(self) -> str:
        parts = [f"Questions now settled from prices: {self.patched:,}."]
        if self.already_regraded:
            parts.append(f"Regraded before: {self.already_regraded:,}.")
        if self.awaiting_prices:
            parts.append(
                f"Outside the stored prices, so imported grades stand for now: {self.awaiting_prices:,}."
            )
        parts += [f"Left as they were, with {reason}: {count:,}." for reason, count in self.skipped.items()]
        return " ".join(parts)


def regrade(ledger: Ledger, horizon_days: int | None) -> RegradeResult:
    """Mark each graded question that has prices. `horizon_days` serves those with no horizon of their own."""
    check_horizon(horizon_days)
    patched = already = awaiting = 0
    skipped: Counter[str] = Counter()
    with ledger.write(REGRADE) as writer:
        spans = _price_spans(writer)
        if not spans:
            raise KoboError(NO_PRICES)
        names = _subjects(writer, GRADE)
        for start in range(0, len(names), _QUESTIONS_PER_BATCH):
            batch = names[start : start + _QUESTIONS_PER_BATCH]
            questions = {fields["question"]: fields for fields in writer.current(QUESTION, batch)}
            # Prices cannot settle a call with no date.
            dated = [grade for grade in writer.current(GRADE, batch) if "made_at" in grade]
            called = {grade["question"]: grade["made_at"][:10] for grade in dated}
            patches = []
            for name, day in called.items():
                question = questions.get(name, {})
                symbol = question.get("symbol") or question.get("domain", "").upper()
                days = question.get("horizon_days", horizon_days)
                if symbol not in spans or days is None:
                    skipped[_NO_HORIZON if symbol in spans else _NO_SYMBOL] += 1
                    continue
                awaiting += not spans[symbol][0] <= day <= spans[symbol][1]
                if question.get("is_regraded"):
                    already += 1
                else:
                    patches.append(
                        Question(question=name, symbol=symbol, horizon_days=days, is_regraded=True)
                    )
            record(writer, patches, restore=True)
            patched += len(patches)
        if not patched and not already:
            raise KoboError(_why_not(skipped, [each for each in _subjects(writer, PRICE) if each in spans]))
    return RegradeResult(writer.receipt.entry_id, patched, already, skipped, awaiting)


def has_prices(reader: Reader) -> bool:
    return any(reader.versions(PRICE, [symbol]) for symbol in _subjects(reader, PRICE))


def _subjects(reader: Reader, kind: RecordType) -> list[str]:
    query = select(records.c.subject).where(records.c.kind == kind.name).distinct()
    return sorted(filter(None, reader.connection.scalars(query)))


def _price_spans(reader: Reader) -> dict[str, tuple[str, str]]:
    """Each symbol's first and last day, under every spelling of it."""
    spans: dict[str, tuple[str, str]] = {}
    for symbol in _subjects(reader, PRICE):
        if days := [key[1] for key in reader.versions(PRICE, [symbol])]:
            span = min(days), max(days)
            spans = dict.fromkeys(spellings_of(symbol), span) | spans | {symbol: span}
    return spans


def _why_not(skipped: Counter[str], symbols: list[str]) -> str:
    if skipped[_NO_HORIZON]:
        return (
            "Regrading needs a horizon, and these questions have none. Pass --horizon-days N: "
            "0 is the day's open to its close, 5 is a trading week."
        )
    if skipped:
        listed = ", ".join(symbols[:20])
        return f"No graded question has a symbol or domain with stored prices, which cover {listed}."
    return "There are no imported grades to regrade."
