"""What a person changed in a draft, word by word."""

import re
from difflib import SequenceMatcher

_MINOR_EDIT = 0.2


def edit_distance(draft: str, final: str) -> float:
    """Return 1 minus difflib's similarity ratio over words: 0 for the same words, 1 for none in common."""
    return 1 - SequenceMatcher(None, draft.split(), final.split()).ratio()


def word_diff(draft: str, final: str) -> list[tuple[str, str]]:
    """Return the diff as (label, text) pieces, where the label is "same", "removed" or "added"."""
    old, new = (re.findall(r"\S+\s*|\s+", text.replace("\r\n", "\n")) for text in (draft, final))
    pieces = []
    for tag, start, end, new_start, new_end in SequenceMatcher(
        None, [*map(str.strip, old)], [*map(str.strip, new)]
    ).get_opcodes():
        before, after = "".join(old[start:end]), "".join(new[new_start:new_end])
        pieces += [("same", after)] if tag == "equal" else [("removed", before), ("added", after)]
    return [piece for piece in pieces if piece[1]]


def verdict_on_edit(draft: str, final: str) -> str:
    """Infer a review's verdict from how much of the draft the person changed."""
    distance = edit_distance(draft, final)
    return "approved" if not distance else "minor_revision" if distance <= _MINOR_EDIT else "major_revision"
