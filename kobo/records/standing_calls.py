"""Which of a question's calls stand, and which are replaced by later ones. A test holds this to dbt."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

CallFields = TypeVar("CallFields", bound=Mapping[str, Any])


def in_order(calls: Iterable[CallFields]) -> list[CallFields]:
    """Sort calls by time. At equal times one with no sample goes first, so it replaces no sample."""
    return sorted(calls, key=lambda call: (call["made_at"], "sample" in call))


def standing_calls(calls: Iterable[CallFields]) -> list[list[CallFields]]:
    """The samples that stand for each agent and variant, from one question's calls in order.

    A call replaces an earlier one of its sample, or all earlier ones if it has none. A failure replaces none.
    """
    tries: dict[tuple[str, str | None], dict[str | None, CallFields]] = {}
    for call in calls:
        if call.get("status") != "failed":
            caller, sample = (call["agent"], call.get("variant")), call.get("sample")
            if sample is None:
                tries[caller] = {None: call}
            else:
                tries.setdefault(caller, {})[sample] = call
    return [list(samples.values()) for samples in tries.values()]
