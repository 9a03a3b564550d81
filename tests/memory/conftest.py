import json

import pytest
from click.testing import CliRunner
from storage import configure, places_holding

from kobo import Workspace
from kobo.base.folder import Folder
from kobo.cli import main


class Library:
    """The default workspace, without embeddings unless a test asks, and a folder to write documents in."""

    def __init__(self, home, files):
        self.folder, self.files = Folder(home / "default").create(), files
        self.configure('embeddings = "none"')
        self.workspace = Workspace.open()

    def configure(self, lines):
        configure(self.folder, f"[memory]\n{lines}")

    def run(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == status, (result.output, result.exception)
        return result

    def add(self, files, *flags):
        for name, content in files.items():
            (path := self.files / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, list):
                content = "\n".join(map(json.dumps, content))
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.run("import", "docs", self.files, *flags)

    def ids(self, query, **options):
        return [hit.doc_id for hit in self.workspace.search(query, **options)]

    def files_holding(self, word):
        return places_holding(self.folder, word)


@pytest.fixture
def library(kobo_home, tmp_path):
    return Library(kobo_home, tmp_path / "files")
