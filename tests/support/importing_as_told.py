"""`kobo import` as a stranger runs it: with no flag, and then as its refusal says."""

import shlex

from click.testing import CliRunner

from kobo.cli import main


def kobo(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def import_as_told(path, *flags):
    """The flags that the first refusal added, and the result of the import that then worked."""
    first = kobo("import", "calls", path, *flags)
    if first.exit_code == 0:
        return "", first
    assert first.exit_code == 2
    command = shlex.split(first.stderr.splitlines()[-1])
    assert command[:4] == ["kobo", "import", "calls", str(path)], first.stderr
    second = kobo(*command[1:])
    assert second.exit_code == 0, second.stderr
    return shlex.join(command[4:]), second
