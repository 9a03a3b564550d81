"""Curated facts and lessons: short documents that are written straight into memory."""

import hashlib
from collections.abc import Sequence

from kobo.base.errors import KoboError, unknown_name
from kobo.importers.documents.formats import storable
from kobo.records.typed_records import Fields

NOTE_LAYERS = ("fact", "lesson", "summary")


def note(
    text: str, layer: str = "fact", author: str | None = None, supersedes: Sequence[str] = (), **more: object
) -> Fields:
    """Build the document record of a note. Its id is a hash of its text, so a repeat is stored only once."""
    if layer not in NOTE_LAYERS:
        raise unknown_name("layer", layer, NOTE_LAYERS)
    if not (text := storable(text).strip()):
        raise KoboError(f"The {layer} is empty.")
    name = f"{layer}:{hashlib.sha256(text.encode()).hexdigest()[:10]}"
    fields = {
        "document": name,
        "layer": layer,
        "text": text,
        "author": author,
        "supersedes": list(supersedes),
        **more,
    }
    return {name: value for name, value in fields.items() if value}
