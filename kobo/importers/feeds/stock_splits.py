"""Rescaling new prices to match stored ones, so that no return spans two different split adjustments.

Each download scales its adjusted closes to the splits and dividends known on its day. A basis is a set of
stored prices on one such scale. Where a download shares days with a basis, or meets one end to end, the ratio
between the two scales can be measured.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import count, pairwise
from statistics import median_low

from kobo.importers.feeds.daily_rows import days_between, is_same, rounding_error
from kobo.ledger.reading import Version
from kobo.ledger.writing import Writer
from kobo.records.ledger_schema import PRICE
from kobo.records.typed_records import Fields
from kobo.settings import MarketSettings

# One symbol's prices by date, in order.
Days = dict[str, Fields]
_SMALLEST_SPLIT = 1.5
_NEXT_SPLIT = 2
# Yahoo works its adjusted closes out afresh for each download, and they wander by about this much.
_DRIFT = 2e-6


def is_split_like(ratio: float, settings: MarketSettings) -> bool:
    """Return whether a price ratio looks like a split or reverse split: 3 for 2, or 2 for 1 and above."""
    size = max(ratio, 1 / ratio)
    tolerance = settings.split_tolerance
    return abs(size / _SMALLEST_SPLIT - 1) <= tolerance or size >= _NEXT_SPLIT * (1 - tolerance)


@dataclass
class BasisFactor:
    """The factor that puts the new adjusted closes on one stored basis."""

    ratio: float
    # Where the two disagree on a dividend or split, the ratio changes along the shared days.
    steps: list[tuple[str, float]] = field(default_factory=list)

    def ratio_near(self, day: str) -> float:
        if not self.steps:
            return self.ratio
        return self.steps[min(bisect_left(self.steps, (day,)), len(self.steps) - 1)][1]


def append_prices(
    writer: Writer, records: list[Fields], settings: MarketSettings, *, has_adjusted: bool, can_restore: bool
) -> list[str]:
    """Store one symbol's prices, given in order of date and with no basis, and return notices."""
    symbol = records[0]["symbol"]
    history = dict(sorted((key[1], each) for key, each in writer.versions(PRICE, [symbol]).items()))
    stored = {day: versions[-1].fields for day, versions in history.items()}
    new = {fields["date"]: fields for fields in records}
    outdated = set() if can_restore else {day for day in new if _has_old_close(new[day], history.get(day))}
    if not has_adjusted:
        new = _with_stored_adjustment(new, stored)
    bases: dict[str, Days] = {}
    for day, fields in stored.items():
        bases.setdefault(fields["basis"], {})[day] = fields
    current = {day: fields for day, fields in new.items() if day not in outdated}
    links = {
        name: link
        for name, days in bases.items()
        if (link := _factor_to_basis(current, days, stored, settings))
    }
    basis = max(links, key=lambda name: len(bases[name]), default=None) or _new_label(min(new), history)
    ratio = links[basis].ratio if links else 1.0

    moved = _rescaled_stored_prices(bases, links, basis, current)
    writer.append(PRICE, list(moved.values()), can_restore=True)
    standing = stored | moved
    batch = []
    for day, fields in current.items():
        scaled = fields | {"adjusted": fields["adjusted"] * ratio, "basis": basis}
        old = standing.get(day)
        if old and _fits(fields, old, ratio):
            mark = {"is_jump_real": True} if fields.get("is_jump_real") else {}
            batch.append(_with_open(old, fields) | mark)
        elif old and not can_restore and _was_stored(fields, history[day], basis, ratio):
            outdated.add(day)
        else:
            keeps_open = old and "open" in old and "open" not in fields and is_same(ratio, 1)
            batch.append(scaled | {"open": old["open"]} if old and keeps_open else scaled)
    writer.append(PRICE, batch, can_restore=True)
    if outdated:
        writer.receipt.outdated[PRICE.name] += len(outdated)

    notices = []
    if stored and current and not links:
        notices.append(
            f"These prices of {symbol} do not join the stored ones, so no return will span the two. "
            "Import a file that overlaps both."
        )
    if abs(ratio - 1) > 1e-4:
        notices.append(
            f"Adjusted closes of {symbol} were multiplied by {ratio:.6g} to match the stored ones."
        )
    if moved:
        notices.append(f"{len(moved):,} stored prices of {symbol} were rescaled to join this file.")
    return notices


def _has_old_close(fields: Fields, versions: list[Version] | None) -> bool:
    """Return whether this close was stored before and has since been corrected."""
    if not versions or is_same(fields["close"], versions[-1].fields["close"]):
        return False
    return any(is_same(fields["close"], version.fields["close"]) for version in versions[:-1])


def _was_stored(fields: Fields, versions: list[Version], basis: str, ratio: float) -> bool:
    return any(old.fields["basis"] == basis and _fits(fields, old.fields, ratio) for old in versions[:-1])


def _with_stored_adjustment(new: Days, stored: Days) -> Days:
    """Give a file of raw closes the stored adjustment, so that it does not erase the stored dividends."""
    shared = [day for day in new if day in stored]
    if not shared or _agreeing(new, stored, shared, "close") <= _agreeing(new, stored, shared, "adjusted"):
        return new
    factors = BasisFactor(1.0, [(day, stored[day]["adjusted"] / stored[day]["close"]) for day in shared])
    return {day: each | {"adjusted": each["close"] * factors.ratio_near(day)} for day, each in new.items()}


def _agreeing(new: Days, stored: Days, shared: list[str], name: str) -> int:
    """Count the days on which the new closes are the same multiple of this stored field."""
    ratio = median_low(stored[day][name] / new[day]["close"] for day in shared)
    return sum(_fits(new[day], stored[day] | {"adjusted": stored[day][name]}, ratio) for day in shared)


def _fits(new: Fields, old: Fields, ratio: float) -> bool:
    """Return whether two adjusted closes agree, within rounding, once the new one is scaled by `ratio`."""
    if new["adjusted"] * ratio == old["adjusted"]:
        return True
    # A rescaled value no longer shows how it was rounded, but its raw close does.
    slack = _slack((new, old), ("adjusted", "close"))
    # A ratio other than 1 was measured on two rounded values, and is applied to two more.
    return abs(new["adjusted"] * ratio / old["adjusted"] - 1) <= slack * (1 if ratio == 1 else 4)


def _slack(prices: tuple[Fields, Fields], names: tuple[str, str]) -> float:
    return _DRIFT + max(rounding_error(each[name]) / each[name] for each in prices for name in names)


def _factor_to_basis(new: Days, basis: Days, stored: Days, settings: MarketSettings) -> BasisFactor | None:
    """Measure the factor from the new prices to a stored basis, or return None if the two do not meet."""
    shared = [day for day in new if day in basis]
    if not shared:
        return _factor_across_gap(new, basis, settings)
    ratios = {day: basis[day]["adjusted"] / new[day]["adjusted"] for day in shared}

    def support(ratio: float) -> int:
        return sum(_fits(new[day], basis[day], ratio) for day in shared)

    measured = median_low(ratios.values())
    # The factor that would hold if the raw closes had not split between the two downloads.
    unsplit = median_low(
        (basis[day]["adjusted"] / basis[day]["close"]) / (new[day]["adjusted"] / new[day]["close"])
        for day in shared
    )
    if support(measured) < 2 and _are_corrections(new, basis, stored, settings):
        ratio = 1.0 if support(1.0) else min(1.0, unsplit, key=lambda each: abs(each - measured))
    else:
        ratio = max(1.0, unsplit, measured, key=support)

    steps = []
    for place, day in enumerate(shared):
        neighbours = shared[max(place - 1, 0) : place] + shared[place + 1 : place + 2]
        if _fits(new[day], basis[day], ratio):
            steps.append((day, ratio))
        # A lone day with a ratio of its own is a wrong value, not a change of scale.
        elif any(_fits(new[other], basis[other], ratios[day]) for other in neighbours):
            steps.append((day, ratios[day]))
    return BasisFactor(ratio, steps)


def _are_corrections(new: Days, basis: Days, stored: Days, settings: MarketSettings) -> bool:
    """Return whether the new prices are corrections: they add no day, and are near the stored closes."""
    if not new.keys() <= stored.keys():
        return False
    first = min(new.keys() & basis.keys())
    nearest = min(
        basis.keys() - new.keys(), key=lambda day: (abs(days_between(first, day)), day), default=first
    )
    return not is_split_like(basis[nearest]["close"] / new[first]["close"], settings)


def _factor_across_gap(new: Days, basis: Days, settings: MarketSettings) -> BasisFactor | None:
    """Measure the factor across a short gap from the raw closes on each side, where no day is shared."""
    both = new | basis
    for before, after in pairwise(sorted(both)):
        if (before in new) == (after in new) or days_between(before, after) > settings.max_gap_days:
            continue
        if abs(both[after]["close"] / both[before]["close"] - 1) < settings.max_seam_move:
            own, old = (both[before], both[after]) if before in new else (both[after], both[before])
            return BasisFactor((old["adjusted"] / old["close"]) / (own["adjusted"] / own["close"]))
    return None


def _rescaled_stored_prices(
    bases: dict[str, Days], links: dict[str, BasisFactor], basis: str, new: Days
) -> Days:
    """Return the stored prices that must be rescaled to put all linked prices on one basis."""
    moved = {}
    for name, link in links.items():
        for day, fields in bases[name].items():
            factor = links[basis].ratio / (link.ratio if day in new else link.ratio_near(day))
            if name != basis or factor != 1:
                moved[day] = fields | {"adjusted": fields["adjusted"] * factor, "basis": basis}
    return moved


def _with_open(old: Fields, new: Fields) -> Fields:
    """Return the stored price, with the new open if it had none or a different one."""
    if "open" not in new:
        return old
    scale = 1 if is_same(old["close"], new["close"]) else old["close"] / new["close"]
    if "open" in old:
        slack = _slack((new, old), ("open", "close")) * (1 if scale == 1 else 4)
        if abs(new["open"] * scale / old["open"] - 1) <= slack:
            return old
    return old | {"open": new["open"] * scale}


def _new_label(first_day: str, history: dict[str, list[Version]]) -> str:
    taken = {version.fields["basis"] for versions in history.values() for version in versions}
    labels = (first_day if number == 1 else f"{first_day} ({number})" for number in count(1))
    return next(label for label in labels if label not in taken)
