"""Importing another tool's log at one or several horizons, in one write."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kobo.errors import KoboError
from kobo.ingest.findings import Refusal
from kobo.ingest.importing import DryRun, ImportOptions, ImportResult, parse_file
from kobo.ingest.peer_logs import Row, read_peer_log
from kobo.ledger.store import IMPORT, Ledger
from kobo.settings import Settings


def import_peer_log(
    ledger: Ledger, tool: str, path: Path, horizons: Sequence[int], options: ImportOptions, settings: Settings
) -> ImportResult:
    if not horizons:
        raise KoboError(f"{tool} logs no horizon. Give one or more, as in --horizon-days 5.")
    calls, decisions = read_peer_log(tool, path)
    options, notices = replace(options, horizon_days=None), []
    with TemporaryDirectory() as scratch, suppress(DryRun), ledger.write(IMPORT) as writer:
        for kind, rows in (("calls", calls), ("decisions", decisions)):
            converted = Path(scratch) / f"{kind}.json"
            converted.write_text(
                json.dumps([_asked(row, horizon) for row in rows for horizon in dict.fromkeys(horizons)]),
                encoding="utf-8",
            )
            try:
                notices += (
                    parse_file(kind, converted, options, settings).store(writer, writer.now).notices
                    if rows
                    else []
                )
            except Refusal as refusal:
                raise Refusal(str(refusal).replace(str(converted), f"{path} (as {kind})")) from None
        if options.dry_run:
            raise DryRun
    if failures := sum(row.get("status") == "failed" for row in calls):
        notices.append(
            f"Logged errors, which count as failures and never as votes: {failures:,} of {len(calls):,}."
        )
    return ImportResult(path, "calls", tool, len(calls), writer.receipt, [], notices, 0, None)


def _asked(row: Row, horizon: int) -> Row:
    question = f"{row['symbol']} {horizon}d {row['day']}"
    about = {
        "question": question,
        "horizon_days": horizon,
        "domain": row["symbol"],
        "time_horizon": f"{horizon}d",
    }
    return {name: value for name, value in row.items() if name != "day"} | about
