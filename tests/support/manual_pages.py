"""Follows a page of the manual as its reader would, and holds the page to what comes out.

The page's fenced blocks are taken in order, in one folder and one KOBO_HOME. A line that is only
`export NAME=VALUE` holds for the rest of the page.

| Block                     | What happens                                                              |
|---------------------------|---------------------------------------------------------------------------|
| any, with `title="NAME"`  | It is saved as that file                                                  |
| `console`                 | Each `$ ` line is run, and must print the lines under it                  |
| `sh`                      | Each line is run, and must succeed                                        |
| `python`                  | It is run, in the namespace that the page's earlier blocks left           |
| `text`                    | It is what the `python` block before it must print                        |

In expected output `...` stands for any text, and runs of spaces and dashes may differ in length, since they
follow the widest cell of a table. A comment just before a block adds to that, one instruction to a comment:

| Comment                             | Means                                                           |
|-------------------------------------|-----------------------------------------------------------------|
| `<!-- given: PATH -->`              | Copy this file or folder of the real data here first            |
| `<!-- varies: REGEX -->`            | What matches differs from run to run, as today's date does      |
| `<!-- ids: REGEX -->`               | From here on, a shown id stands for the random one in its place |
| `<!-- exits: 1 -->`                 | The block's last command ends with this status                  |
| `<!-- serves -->`                   | The block's last command runs until it is stopped               |
| `<!-- keeps serving -->`            | The same, and it is stopped only at the end of the page         |
| `<!-- tested by: FILE::TEST -->`    | That test runs the block, which is too slow or too deep for here |
"""

import contextlib
import doctest
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

CHECKOUT = Path(__file__).parents[2]
_BLOCK = re.compile(r"((?:^<!--[^\n]*-->\n+)*)^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_GIVE_UP_SECONDS = 600


@dataclass
class Block:
    kind: str
    file_name: str | None
    text: str
    comments: list[tuple[str, str]]

    def told(self, instruction):
        return [value for name, value in self.comments if name == instruction]

    def commands(self):
        """Each command, with the output that is shown for it, or None where none is."""
        if self.kind == "sh":
            return [(line, None) for line in re.split(r"(?<!\\)\n", self.text) if line.strip()]
        parts = re.split(r"^\$ ", self.text, flags=re.MULTILINE)[1:]
        return [tuple(re.split(r"(?<!\\)\n", part, maxsplit=1)) for part in parts]


def blocks_of(page):
    return [
        Block(
            kind,
            next(iter(re.findall(r'title="(.+?)"', details)), None),
            text,
            re.findall(r"<!-- ([a-z ]+?)(?:: (.*?))? -->", comments),
        )
        for comments, kind, details, text in _BLOCK.findall(page.read_text(encoding="utf-8"))
    ]


def is_shown(shown, printed, varying=()):
    def levelled(text):
        for pattern in varying:
            text = re.sub(pattern, "~", text)
        return " ".join(re.sub(r"-{2,}", "--", text).split())

    # A line of dots may stand for no lines at all, so the spaces around it go too.
    pieces = re.split(r" ?\.\.\. ?", levelled(shown))
    # Full stops are hidden, or one that ends a piece would be read as the first of the three dots.
    wanted = "...".join(piece.replace(".", "\0") for piece in pieces)
    found = levelled(printed).replace(".", "\0")
    return doctest.OutputChecker().check_output(wanted, found, doctest.ELLIPSIS)


class Reader:
    """`real_data` is a function, so that a page which needs none of that data runs without it."""

    def __init__(self, folder, real_data, programs=Path(sys.executable).parent):
        self.folder, self.real_data, self.programs = folder, real_data, programs
        self.namespace, self.printed = {"__name__": "__main__"}, None
        self.exported, self.id_pattern, self.real_ids = {}, None, {}
        self.servers = contextlib.ExitStack()
        shutil.copytree(CHECKOUT / "examples", folder / "examples")

    def follow(self, blocks):
        with self.servers:
            self._follow(blocks)

    def _follow(self, blocks):
        for block in blocks:
            self.id_pattern = next(iter(block.told("ids")), self.id_pattern)
            for name in block.told("given"):
                source = self.real_data() / name
                (shutil.copytree if source.is_dir() else shutil.copy)(source, self.folder / source.name)
            if tests := block.told("tested by"):
                file, _, test = tests[0].partition("::")
                assert re.search(rf"^(def {test}\(|{test}:)", (CHECKOUT / file).read_text(), re.MULTILINE)
            elif block.file_name:
                (self.folder / block.file_name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / block.file_name).write_text(block.text, encoding="utf-8")
            elif block.kind in ("sh", "console"):
                self._type(block)
            elif block.kind == "python":
                with (
                    contextlib.chdir(self.folder),
                    mock.patch.dict(os.environ, self.exported) if self.exported else contextlib.nullcontext(),
                    contextlib.redirect_stdout(io.StringIO()) as output,
                ):
                    exec(block.text, self.namespace)
                self.printed = output.getvalue()
            else:
                assert block.kind == "text" and self.printed is not None, f"Nothing checks:\n{block.text}"
                _compare(block, block.text, self.printed, "The Python before it")
                self.printed = None

    def _type(self, block):
        commands = block.commands()
        for place, (command, shown) in enumerate(commands, 1):
            is_last = place == len(commands)
            if export := re.fullmatch(r"export (\w+)=\S+", command):
                with self._started(f'{command}; printf %s "${export[1]}"') as process:
                    self.exported[export[1]] = process.stdout.read()
            keeps_serving = is_last and block.told("keeps serving")
            with contextlib.ExitStack() as until_it_ends:
                started = self._started(self._with_real_ids(command))
                process = (self.servers if keeps_serving else until_it_ends).enter_context(started)
                if keeps_serving or (is_last and block.told("serves")):
                    printed = _read_until_shown(process, shown, block.told("varies"))
                else:
                    printed = process.stdout.read()
                    wanted = int(block.told("exits")[0]) if is_last and block.told("exits") else 0
                    assert process.wait() == wanted, f"{command} ended with {process.returncode}:\n{printed}"
            if shown is not None:
                self._learn_ids(shown, printed)
                _compare(block, self._with_real_ids(shown), printed, command)

    def _learn_ids(self, shown, printed):
        """Pair the ids that are new in the shown output with those that are new in the printed, in order."""
        if self.id_pattern:
            new_shown, new_printed = (
                [each for each in dict.fromkeys(re.findall(self.id_pattern, text)) if each not in known]
                for text, known in ((shown, self.real_ids), (printed, self.real_ids.values()))
            )
            self.real_ids.update(zip(new_shown, new_printed, strict=False))

    def _with_real_ids(self, text):
        if not self.id_pattern:
            return text
        return re.sub(self.id_pattern, lambda found: self.real_ids.get(found[0], found[0]), text)

    @contextlib.contextmanager
    def _started(self, command):
        """The command as a terminal would run it, with stdout and stderr together and in their order."""
        path = f"{self.programs}{os.pathsep}{os.environ['PATH']}"
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | self.exported | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        watchdog = threading.Timer(_GIVE_UP_SECONDS, os.killpg, [process.pid, signal.SIGKILL])
        watchdog.start()
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
            process.communicate()
            watchdog.cancel()


def _read_until_shown(process, shown, varying):
    printed = ""
    while not is_shown(shown, printed, varying) and (line := process.stdout.readline()):
        printed += line
    return printed


def _compare(block, shown, printed, what):
    assert is_shown(shown, printed, block.told("varies")), f"{what} printed:\n{printed}\nShown is:\n{shown}"
