import json
from datetime import UTC, datetime

import pytest

from kobo.base.errors import KoboError
from kobo.importers.importing import ImportOptions, import_file
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import WAREHOUSE_TYPES


class Importer:
    """A ledger with a clock that can be set, and a folder to save files in."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.now = datetime(2026, 9, 1, 12, tzinfo=UTC)
        self.ledger = Ledger(folder / "ledger.sqlite", lambda: self.now)

    def load(self, kind, content, name="log.csv", **options):
        """Import text, bytes or a path."""
        path = content
        if isinstance(content, str | bytes):
            path = self.folder / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_file(self.ledger, kind, path, ImportOptions(**options))

    def refusal(self, kind, content, name="log.csv", **options):
        """The message of an import that must be refused and change nothing."""
        before = self.head()
        with pytest.raises(KoboError) as caught:
            self.load(kind, content, name, **options)
        assert self.head() == before
        return str(caught.value)

    def head(self):
        with self.ledger.read() as reader:
            return reader.head()

    def stored(self, kind):
        with self.ledger.read() as reader:
            records = reader.current(WAREHOUSE_TYPES[kind])
        return sorted(records, key=lambda fields: json.dumps(WAREHOUSE_TYPES[kind].key_of(fields)))

    def column(self, kind, field):
        return [fields.get(field) for fields in self.stored(kind)]

    def everything(self):
        return {kind: self.stored(kind) for kind in WAREHOUSE_TYPES}
