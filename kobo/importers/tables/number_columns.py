"""Recognising the columns of a file of number forecasts: its estimates, quantiles and ranges.

Their names are everyday words, such as `value`, `low` and `p50`. So they are looked for only where the
calls have no other position, or where they lie round an answer that is a number.
"""

import re

from kobo.importers.cells.levels import level_named, range_end
from kobo.importers.options import ImportOptions
from kobo.importers.tables.benchmark_columns import has_yes_or_no_outcomes, unused_column
from kobo.importers.tables.column_contents import are_grades, filled, has_fractions, numbers_in
from kobo.importers.tables.header import folded
from kobo.importers.tables.reshaping import column_named
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.answer_matching import no_result
from kobo.records.forecast_values import MEDIAN
from kobo.records.refusals import Refusal
from kobo.records.written_numbers import number_in

_ESTIMATES = "point_estimate point_forecast est point forecast forecast_value predicted_value yhat mean"
_OUTCOMES = "observed observation actual_value observed_value true_value oracle_value reported y"
_RANGE_LEVELS = "level interval_level confidence_level ci_level ci interval coverage interval_width"
# These may be the questions of a survey, or quarters.
_NUMBERED = re.compile(r"[pq][ _-]?\d", re.I)
_OF_CHOICES = ("answer", "probability", "probabilities")
_OF_NUMBERS = ("estimate", "quantiles", "lower", "upper", "value")


def holds_numbers(table: Table) -> bool:
    """Whether some column has been found to hold forecasts of numbers."""
    return any(field in _OF_NUMBERS or level_named(field) for field in table.places)


def find_number_columns(table: Table, options: ImportOptions, findings: Findings) -> None:
    """Give the unused columns of a file of calls their fields, if they hold forecasts of numbers."""
    levels, ends = _quantile_columns(table, options), _range_columns(table, options)
    if not holds_numbers(table):
        if "correct" in table.places or not _could_hold_numbers(table, levels, ends):
            return
        if "answer" in table.places and _is_all_numbers(table, "answer"):
            table.places["estimate"] = table.places.pop("answer")
    table.places = {f"q{level}": place for level, place in levels.items()} | ends | table.places
    if "estimate" not in table.places and (place := _estimate_column(table, options)) is not None:
        table.places["estimate"] = place
    if not holds_numbers(table):
        return
    if "outcome" not in table.places and (place := unused_column(table, options, _OUTCOMES)) is not None:
        table.places["outcome"] = place
    if "lower" in table.places or "upper" in table.places:
        _find_level_of_ranges(table, options, findings)
    _set_market_columns_aside(table, options, findings)


def doubt_of_estimates(table: Table) -> str | None:
    """Why a column named `estimate` may hold something other than the calls, or None if it does not."""
    cells = table.cells("estimate")
    if not _mostly_numbers(cells):
        # Where the calls have nothing else, the rows that are no numbers are named instead.
        return (
            None if table.places.keys().isdisjoint((*_OF_CHOICES, "correct")) else "it does not hold numbers"
        )
    if any(overlaps(table, field, cells) for field in _OF_CHOICES):
        remedy = f"pass --map {table.name_of('estimate')}=estimate"
        return f"these calls have answers. If it holds the calls, {remedy}"
    return None if _has_number_outcomes(table, cells) else "the outcomes beside it are not numbers"


def advice_on_numbers(table: Table, options: ImportOptions) -> list[str]:
    """Notices on how a file's numbers were read, where they might have been meant another way."""
    notices = []
    if "estimate" in table.places:
        name, cells = table.name_of("estimate"), table.cells("estimate")
        if "estimate" not in options.mapping.values() and _are_chances(table, cells):
            notices.append(
                f"If {name!r} is the probability of yes, undo this and pass --map {name}=probability."
            )
        if len({"%" in text for text in (*filled(cells), *_results(table))}) > 1:
            notices.append(
                "Only some of its numbers have a percent sign, and 5% is read as 0.05. Check them."
            )
    elif "answer" in table.places and "answer" not in options.mapping.values() and not holds_numbers(table):
        is_choice = not table.places.keys().isdisjoint(("options", "probability", "probabilities", "kind"))
        is_wide = options.wide or options.wide_as
        flag = "--wide-as estimate" if is_wide else f"--map {table.name_of('answer')}=estimate"
        if not is_choice and _is_all_numbers(table, "answer") and _are_quantities(table):
            notices.append(
                "Its answers and outcomes are all numbers, and an answer is right only if it equals the "
                "outcome. If they are forecasts, to be judged by how near they came, undo this and pass "
                f"{flag}."
            )
    return notices


def _are_quantities(table: Table) -> bool:
    """Whether the outcomes are numbers, and more than the 1 and 0 of yes and no."""
    said = {*(numbers_in(table.cells("answer")) or ()), *(numbers_in(_results(table)) or ())}
    return bool(numbers_in(_results(table))) and not said <= {0, 1}


def _could_hold_numbers(table: Table, levels: dict[float, int], ends: dict[str, int]) -> bool:
    others = [field for field in _OF_CHOICES if field in table.places]
    if not others:
        return True
    columns = [table.columns[place] for place in (*levels.values(), *ends.values())]
    # One file may hold choices on some rows and numbers on others.
    if columns and not any(overlaps(table, field, cells) for field in others for cells in columns):
        return True
    has_range = min(levels, default=1) < MEDIAN < max(levels, default=0)
    return others == ["answer"] and has_range and _is_all_numbers(table, "answer")


def _quantile_columns(table: Table, options: ImportOptions) -> dict[float, int]:
    named = [
        (level, place)
        for place in table.free_places(options.mapping)
        if (level := level_named(table.names[place]))
        and (_mostly_numbers(table.columns[place]) or not filled(table.columns[place]))
    ]
    if all(_NUMBERED.fullmatch(table.names[place]) or level == MEDIAN for level, place in named):
        named = [(level, place) for level, place in named if level == MEDIAN]
    places: dict[float, int] = {}
    for level, place in named:
        if places.setdefault(level, place) != place and table.columns[place] != table.columns[places[level]]:
            one, other = table.names[places[level]], table.names[place]
            raise Refusal(
                f"{table.path}: {one!r} and {other!r} are both the quantile at level {level:g}, and they "
                f"differ. Leave one out, as with --map {other}=.",
                {"mapping": {other: ""}},
            )
    return places


def _range_columns(table: Table, options: ImportOptions) -> dict[str, int]:
    """The two ends of a range whose names state no level, if the table has both."""
    places = {
        ("lower", "upper")[end[0]]: place
        for place in table.free_places(options.mapping)
        if (end := range_end(table.names[place])) and not end[1] and _mostly_numbers(table.columns[place])
    }
    return places if len(places) == 2 else {}


def _estimate_column(table: Table, options: ImportOptions) -> int | None:
    """Beside quantiles, a plain `value` or `prediction` is the estimate too."""
    names = _ESTIMATES + " value predicted pred" * holds_numbers(table)
    place = unused_column(table, options, names)
    if place is None or not _mostly_numbers(cells := table.columns[place]):
        return None
    is_doubtful = not _has_number_outcomes(table, cells) or _are_chances(table, cells)
    # With no outcome to show otherwise, a forecast from 0 to 1 is more likely a probability.
    is_doubtful |= are_grades(cells) and not _results(table)
    return None if is_doubtful and not holds_numbers(table) else place


def _find_level_of_ranges(table: Table, options: ImportOptions, findings: Findings) -> None:
    if "level" in table.places:
        return
    if (place := unused_column(table, options, _RANGE_LEVELS)) is not None:
        table.places["level"] = place
    elif "confidence" in table.places and "confidence" not in options.mapping.values():
        table.places["level"] = table.places.pop("confidence")
        findings.notices.append(f"Column {table.name_of('level')!r} is how often each range should hold.")
    else:
        ends = " and ".join(repr(table.name_of(end)) for end in ("lower", "upper") if end in table.places)
        raise Refusal(
            f"{table.path} does not say how often the range of {ends} should hold. "
            "Say it, as with --set level=80%.",
            {"values": {"level": "80%"}},
        )


def _set_market_columns_aside(table: Table, options: ImportOptions, findings: Findings) -> None:
    """Prices do not settle a number, so its ticker and its horizon are only context."""
    is_all_numbers = table.places.keys().isdisjoint((*_OF_CHOICES, "correct"))
    if not is_all_numbers:
        return
    if "horizon_days" in table.places:
        table.places.setdefault("time_horizon", table.places.pop("horizon_days"))
    if "symbol" not in table.places:
        return
    symbol = table.name_of("symbol")
    table.tags.setdefault(folded(symbol), table.places.pop("symbol"))
    if "question" not in table.places:
        name = "+".join([symbol, *([table.name_of("made_at")] if "made_at" in table.places else [])])
        table.places["question"] = table.add("question", column_named(table, name))
        findings.notices.append(
            f"Each question is one {name}. If another column says which period a forecast is about, undo "
            f"this and pass --map {symbol}+COLUMN=question."
        )


def overlaps(table: Table, field: str, cells: list[str]) -> bool:
    """Whether some row has both one of these cells and something else in this field."""
    pairs = set(zip(table.cells(field), cells, strict=True)) if field in table.places else ()
    return any(len(filled(pair)) == 2 for pair in pairs)


def _has_number_outcomes(table: Table, cells: list[str]) -> bool:
    """Whether the outcomes on the rows that have these cells, if there are any, are numbers."""
    pairs = set(zip(table.cells("outcome"), cells, strict=True)) if "outcome" in table.places else ()
    beside = {outcome for outcome, cell in pairs if filled([cell]) and not no_result(outcome)}
    # An outcome may have its unit after it.
    return not filled(beside) or _mostly_numbers([outcome.split()[0] for outcome in filled(beside)])


def _are_chances(table: Table, cells: list[str]) -> bool:
    return has_yes_or_no_outcomes(table) and has_fractions(cells) and are_grades(cells)


def _results(table: Table) -> list[str]:
    said = filled(table.cells("outcome")) if "outcome" in table.places else ()
    return [text for text in said if not no_result(text)]


def _is_all_numbers(table: Table, field: str) -> bool:
    return bool(numbers_in(table.cells(field)))


def _mostly_numbers(cells: list[str]) -> bool:
    """A stray word among numbers is a bad row, and no reason to doubt its column."""
    texts = filled(cells)
    return bool(texts) and 2 * sum(number_in(text) is not None for text in texts) >= len(texts)
