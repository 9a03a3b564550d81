"""A figure held to a target. On too little data it neither passes nor fails."""

PASS, FAIL, NOT_ENOUGH_DATA = "pass", "fail", "not enough data"
TARGET_COLUMNS = {"check": "str", "status": "str", "value": float, "rule": "str", "limit": float, "n": int}


def against_target(
    check: str,
    value: float,
    n: int,
    least_n: int,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> dict[str, object]:
    is_met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    rule, limit = ("at most", at_most) if at_least is None else ("at least", at_least)
    status = NOT_ENOUGH_DATA if n < least_n else PASS if is_met else FAIL
    return {"check": check, "status": status, "value": value, "rule": rule, "limit": limit, "n": n}
