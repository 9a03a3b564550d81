"""What an erasure would take, worked out without changing anything."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from kobo.admin.erasure import is_unfinished, known_documents
from kobo.admin.erasure_copies import NameSearch, own_copies, remains_in
from kobo.admin.erasure_plan import Erasure, Mention, plan_erasure
from kobo.base.errors import KoboError
from kobo.session import Session


@dataclass(frozen=True)
class ErasurePreview:
    # Every text with the name in it, sure or doubtful, before any doubtful one was chosen.
    mentions: list[Mention]
    # The doubtful texts that were chosen as meaning the person.
    chosen: list[str]
    plan: Erasure
    files_to_delete: list[Path]
    finishes_earlier_erasure: bool
    # No record mentions the person, but some file in the workspace does.
    is_only_in_files: bool

    @property
    def doubtful(self) -> list[Mention]:
        return [each for each in self.mentions if each.doubt]


def preview_erasure(
    session: Session,
    documents: Collection[str],
    person: str | None,
    choose: Callable[[list[Mention]], list[str]],
) -> ErasurePreview:
    """`choose` is given the doubtful matches, and returns the texts of those that do mean the person.

    It is an error if the person is named nowhere and there is nothing else to erase.
    """
    folder = session.folder
    with session.ledger.read() as reader:
        known = known_documents(folder, reader, documents)
        found = plan_erasure(reader, known, person)
        chosen = choose(found.doubtful)
        plan = plan_erasure(reader, known, person, chosen) if chosen else found
        search = NameSearch(person, plan.pseudonym) if person and plan.pseudonym else None
        files = own_copies(folder, reader, plan, search)
    was_cut_short = is_unfinished(folder)
    is_in_no_record = search is not None and not (was_cut_short or found.rows or found.mentions)
    if is_in_no_record and not remains_in(folder, found, search).holding:
        raise KoboError(f"No record mentions {person!r}.")
    return ErasurePreview(found.mentions, chosen, plan, files, was_cut_short, is_in_no_record)
