"""The default workspace with a stand-in for Claude."""

from click.testing import CliRunner
from model_server import ModelServer
from storage import configure

from kobo import Workspace
from kobo.base.folder import Folder
from kobo.cli import main
from kobo.importers.documents.importing import store_documents
from kobo.ledger.store import open_ledger
from kobo.records.ledger_schema import record_type_named


class Office:
    def __init__(self, home):
        self.server, self.folder = ModelServer(), Folder(home / "default").create()
        self.configure()
        self.ledger = open_ledger(self.folder)
        self.workspace = Workspace.open()

    def configure(self, *lines):
        """Dotted settings, which replace any given before."""
        usual = [
            f'models.anthropic_url = "{self.server.url}"',
            "models.retry_seconds = 0.01",
            'memory.embeddings = "none"',
            "gates.samples = 1",
        ]
        self.settings = "\n".join({line.partition(" =")[0]: line for line in (*usual, *lines)}.values())
        configure(self.folder, self.settings)

    def know(self, **texts):
        store_documents(self.ledger, [{"document": name, "text": text} for name, text in texts.items()])

    def stored(self, kind):
        with self.ledger.read() as reader:
            return reader.current(record_type_named(kind))

    def run(self, *arguments, status=0, typed=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), typed)
        assert result.exit_code == status, (result.output, result.exception)
        return result
