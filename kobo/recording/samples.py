"""Giving each try at a question a sample of its own, in a way that a second import repeats."""

from collections.abc import Iterable, Mapping

from kobo.ledger.reading import Key, Version
from kobo.records.ledger_schema import CALL
from kobo.records.typed_records import Call, Fields

# Two rows that differ in one of these are two tries, and no row that was written twice.
_SIGNS_OF_A_TRY = (*Call.amounts(), "prompt", "response", "tags")


def number_repeats(calls: Iterable[Fields], are_all_samples: bool) -> list[int]:
    """Give a sample to each row that is another try under an earlier one's key, and return their places.

    The first row stays as it is, so it is still the same call once the file has grown.
    """
    tries: dict[Key, dict[object, int]] = {}
    numbered = []
    for place, call in enumerate(calls):
        identity: object
        if not are_all_samples:
            identity = repr([*map(call.get, _SIGNS_OF_A_TRY)])
        else:
            # Two tries may well give equal rows, unless the rows say which try they are.
            identity = repr(call) if "sample" in call else place
        earlier = tries.setdefault(CALL.key_of(call), {})
        if (number := earlier.setdefault(identity, len(earlier) + 1)) > 1:
            call["sample"] = f"{call.get('sample', 'repeat')} #{number}"
            numbered.append(place)
    return numbered


def adopt_stored_calls(calls: Iterable[Fields], stored: Mapping[Key, list[Version]]) -> None:
    """Give a call that comes with a sample the key of the same call stored without one."""
    calls = list(calls)
    taken = {CALL.key_of(call) for call in calls}
    adopted: dict[Key, object] = {}
    for call in calls:
        key = CALL.key_of(call | {"sample": None})
        if "sample" in call and key in stored and key not in taken and CALL.key_of(call) not in stored:
            known = stored[key][-1].fields
            if adopted.setdefault(key, known.get("adopted_sample", call["sample"])) == call["sample"]:
                call["adopted_sample"] = call.pop("sample")
