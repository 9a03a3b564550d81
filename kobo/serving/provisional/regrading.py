"""Making the next overlay: grading in memory the questions that have changed since the last one."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

import numpy as np
import pyarrow as pa

from kobo import pipeline
from kobo.base.folder import Folder
from kobo.ledger.reading import Reader
from kobo.market.regimes import RegimeTimeline
from kobo.records.ledger_schema import MARKET_VALUE
from kobo.scoring.running_sums import MOMENT
from kobo.serving.provisional.changes import Changes, Rows, every_row, rows_to_grade
from kobo.serving.provisional.overlay import MARTS, Learned, Overlay, Regraded, Step, run_step
from kobo.settings import Settings
from kobo.warehouse.in_memory import build_marts, loaded_in_memory
from kobo.warehouse.snapshot import Snapshot

_REGIME_TABLES = ("market_regimes", "regime_versions")


def next_overlay(
    reader: Reader,
    last: Snapshot | None,
    changes: Changes,
    settings: Settings,
    now: datetime,
    folder: Folder,
) -> Overlay:
    """`last` is the snapshot or the last overlay. With None, the whole ledger is graded.

    It raises `TooMuchChanged` if that takes more rows than the settings allow.
    """
    base = last.base if isinstance(last, Overlay) else last
    # The snapshot's other questions were graded under its own settings.
    graded_under, most = base.settings if base else settings, settings.serving.max_rows
    regimes = _regimes(reader, graded_under, now) if last is None or changes.has_market_values else {}
    if last is None:
        questions, rows = set[str](), every_row(reader, most)
    else:
        moved = _in_another_regime(last, regimes["regime_versions"]) if regimes else set()
        changes = replace(changes, questions=changes.questions | moved)
        questions, rows = rows_to_grade(reader, changes, partial(_on_symbols, last), most)
    timeline = (
        regimes["regime_versions"] if regimes or last is None else last.arrow("regime_versions", None, {})
    )
    with loaded_in_memory(reader, rows, graded_under, now) as warehouse:
        tables, due = (
            build_marts(warehouse, pipeline.compiled_models(folder), timeline, MARTS),
            warehouse.coming_due(),
        )

    is_break = changes.has_removal or last is None or settings != last.settings
    before = last.regraded if isinstance(last, Overlay) else Regraded()
    regraded, head = before.then(questions, tables | regimes, is_break), reader.head()
    sizes = {name: len(regraded.tables[name]) + (base.row_count(name) if base else 0) for name in MARTS}
    is_small = sizes["calls"] <= settings.serving.small_calls
    learned = last.learned if isinstance(last, Overlay) else Learned(is_published=True)
    learned = replace(
        learned, new_questions=learned.new_questions + len(tables["graded_calls"]["question"].unique())
    )
    if is_break or (is_small and learned.new_questions > settings.serving.relearn_share * sizes["questions"]):
        learned = Learned()
    return Overlay(
        version=base.version if base else "",
        computed_at=now,
        entry_id=head.id if head else 0,
        entry_hash=head.hash if head else "",
        settings=settings,
        files={},
        coming_due={
            name: at for name, at in (last.coming_due if last else {}).items() if name not in questions
        }
        | due,
        base=base,
        steps=_steps,
        regraded=regraded,
        learned=learned,
        computes_all=is_small or regraded.is_break,
    )


@cache
def _steps() -> dict[str, Step]:
    return {table.name: step for step in pipeline.serving_steps() for table in step.tables}


def _regimes(reader: Reader, settings: Settings, now: datetime) -> dict[str, pa.Table]:
    # A century of daily values is within any sensible limit.
    rows = Rows(reader, max(settings.serving.max_rows, 200_000)).add(MARKET_VALUE, None)
    with loaded_in_memory(reader, rows, settings, now) as warehouse:
        given: dict[str, object] = {"raw_market_values": warehouse.read("raw_market_values")}
    given |= {"now": now, "settings": settings}
    steps = _steps()
    built: dict[str, pa.Table] = {}
    for name in _REGIME_TABLES:
        built |= run_step(steps[name], {each: given[each] for each in steps[name].parameters})
        given[name] = built[name].to_pandas(date_as_object=False)
    return built


def _in_another_regime(last: Snapshot, regime_versions: pa.Table) -> set[str]:
    """The questions with a graded call whose regime is no longer what it was."""
    calls = last.table("graded_calls", ["question", "made_at", "regime"])
    today = RegimeTimeline(regime_versions.to_pandas()).at(calls["made_at"].to_numpy(MOMENT))
    return set(calls["question"][np.asarray(calls["regime"], object) != today])


def _on_symbols(last: Snapshot, questions: set[str], symbols: set[str]) -> tuple[set[str], set[str]]:
    """Add the symbols that these questions had, and then all questions on any of the symbols."""
    known = last.arrow("questions", ["question", "symbol"], {}).drop_null()
    symbol_of: Mapping[str, str] = dict(
        zip(*(known[name].to_pylist() for name in known.column_names), strict=True)
    )
    symbols = symbols | {symbol_of[each] for each in questions & symbol_of.keys()}
    return questions | {name for name, symbol in symbol_of.items() if symbol in symbols}, symbols
