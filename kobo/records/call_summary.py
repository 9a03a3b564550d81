"""The sentence in which an import and the report account for every call."""

from collections.abc import Mapping

# Each state of a call, as said of one and of several. The first five are named even when there are none.
_WORDS = {
    "graded": ("call counts", "calls count"),
    "superseded": ("was replaced by a revision", "were replaced by revisions"),
    "sample": ("is a further sample", "are further samples"),
    "failed": ("is a failure", "are failures"),
    "open": ("is unsettled", "are unsettled"),
    "priced": ("is left for prices to settle", "are left for prices to settle"),
    "abstained": ("is an abstention", "are abstentions"),
    "void": ("is void", "are void"),
    "late": ("came after its result", "came after their results"),
    "ungradable": ("cannot be graded", "cannot be graded"),
    "replay": ("is a replay", "are replays"),
    "repeated": ("repeats another row", "repeat other rows"),
    "skipped": ("was skipped as bad", "were skipped as bad"),
}
STATES = tuple(_WORDS)
_ALWAYS_NAMED = 5


def account_of(counts: Mapping[str, int], names_zeros: bool = True) -> str:
    """One sentence, such as "2 calls count, 0 were replaced by revisions, 6 are further samples"."""
    parts = [
        f"{counts.get(state, 0):,} {one if counts.get(state) == 1 else several}"
        for place, (state, (one, several)) in enumerate(_WORDS.items())
        if (names_zeros and place < _ALWAYS_NAMED) or counts.get(state)
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
