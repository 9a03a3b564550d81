"""Writes the parts of the reference that come from the code. `make reference` runs it.

| Page                                 | Comes from                                                       |
|--------------------------------------|------------------------------------------------------------------|
| docs/reference/commands.md           | Each command's docstring, and each option's help                 |
| docs/reference/settings.md           | Each section's docstring, and the comment above each setting     |
| "Tables", in docs/reference.md       | The columns that are declared with `is_promised`                 |

A dbt mart promises a column with `config: {meta: {is_promised: true}}` in its .yml file.
"""

import inspect
import json
import posixpath
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import yaml

from kobo.cli import main
from kobo.results.monthly_reviews import MONTHLY_REVIEWS
from kobo.settings import Section, Settings, ToolServer
from kobo_assets import dbt_project
from kobo_assets.discovery import table_steps

DOCS = Path(__file__).parents[2] / "docs"
_SECTION = re.compile(r"^## Tables\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_COMMENTED_FIELD = re.compile(r"^((?:    # .*\n)*)    (\w+): ", re.MULTILINE)
_EXAMPLES = re.compile(r"\x08\nExamples?:\n((?:  .+\n?)+)")
_COMMON_FLAGS = {"--workspace", "--format"}

_TABLES_OPENING = """## Tables

<!-- Do not edit this section. `make reference` writes it from the tables' declarations. -->

Read a table with `kobo show TABLE` or `Workspace.table(name)`. The columns below are promised. The tables have further
columns, which each table's asset describes in Dagster, and `kobo show` lists the other tables. All times are UTC.
"""  # noqa: E501

_COMMANDS_OPENING = """# Commands

<!-- Do not edit this page. `make reference` writes it from the help text in kobo/cli/. -->

This page lists every `kobo` command with its options and an example. `kobo COMMAND --help` prints the same text, and the
[glossary](../explanations/glossary.md) explains the terms. The file, agent and task names in the examples stand for your own.

{contents}
## Options that commands share

| Option | Meaning |
|---|---|
| `-w, --workspace NAME` | The [workspace](workspaces.md) to use, given before or after the command's name. `KOBO_WORKSPACE` also sets it. `kobo demo` always uses the workspace `demo`. |
| `--format [table\\|json\\|csv]` | How to print the data. The default is `table`. Every command takes it except {without_format}. |
| `-h, --help` | Print the command's help. `kobo --version` prints KOBO's version. |

Data goes to stdout and everything else to stderr, so the output is safe to pipe. A mistake in the input gives one message and
exit status 2. In CSV output, text that a spreadsheet would run as a formula gets a leading `'`.
"""  # noqa: E501

_SETTINGS_OPENING = """# Settings

<!-- Do not edit this page. `make reference` writes it from the comments in kobo/settings/. -->

This page lists every setting with its default, and then the [environment variables](#environment-variables). To change a
setting, write it under its section in the [workspace's](workspaces.md) `kobo.toml`. This sets `abstention.alpha`:

```toml
[abstention]
alpha = 0.10
```

`kobo settings` prints the values in force and the path of that file. A [tuned](../explanations/tuning.md) value replaces the
default, and `kobo.toml` overrules both. Scores follow a change by the next refresh. An unknown key or a value out of range is
refused with a message that names the key. A share is a number from 0 to 1.

Sections: {contents}.
"""  # noqa: E501

_ENVIRONMENT = {
    "KOBO_HOME": "The folder that holds all workspaces. The default is `kobo` in your user data directory.",
    "KOBO_WORKSPACE": "The workspace to use when none is named.",
    "ANTHROPIC_API_KEY": "The key for Claude. See [models](models.md).",
    "OPENAI_API_KEY": "The key for `models.openai_url` and `memory.embedding_url`, if they need one.",
    "KOBO_T4_API_KEY": "The key for `models.t4_url`, if it needs one.",
    "ANTHROPIC_BASE_URL": "Stands in for `models.anthropic_url` while that is empty.",
    "OPENAI_BASE_URL": "Stands in for `models.openai_url` while that is empty.",
    "FRED_API_KEY": "With this key, each refresh fetches the [market series](importing.md) from FRED.",
    "KOBO_TOKEN": "The token with which people sign in to the [app](app.md), of 16 characters or more.",
    "KOBO_API_TOKEN": "The token with which agents call the JSON API, of 16 characters or more.",
    "KOBO_WEBHOOK_URL": "Where [signals](../explanations/tasks.md), digests and reports are posted.",
    "PGPASSWORD": "The password for `team.database_url`, in [team mode](team-mode.md).",
    "KOBO_BROKER_PASSWORD": "The password for `team.broker_url`.",
}


def current_pages() -> dict[Path, str]:
    """The text that each page should have."""
    reference = DOCS / "reference.md"
    return {
        reference: with_current_tables(reference.read_text(encoding="utf-8")),
        DOCS / "reference" / "commands.md": _commands_page(),
        DOCS / "reference" / "settings.md": _settings_page(),
    }


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in (heads, *rows)]
    return "".join([lines[0], "|---" * len(heads) + "|\n", *lines[1:]])


def _prose(text: str) -> str:
    """A docstring's paragraphs as one, in which each page of the manual that it names is a link."""

    def link(found: re.Match[str]) -> str:
        return f"[{Path(found[0]).stem.replace('-', ' ')}]({posixpath.relpath(found[0], 'docs/reference')})"

    linked = re.sub(r"docs/[\w/-]+\.md", link, " ".join(text.split()))
    return textwrap.fill(linked, 130, break_long_words=False, break_on_hyphens=False) + "\n"


def examples_of(command: click.Command) -> list[str]:
    found = _EXAMPLES.search(inspect.cleandoc(command.help or ""))
    return [line.strip() for line in found[1].splitlines()] if found else []


def _commands_page() -> str:
    contents = [
        (title, ", ".join(f"[`{each.name}`](#kobo-{each.name})" for each in commands))
        for title, commands in main.sections.items()
    ]
    without_format = [
        f"`{name}`"
        for name, command in sorted(main.commands.items())
        if not isinstance(command, click.Group)
        and not any("--format" in each.opts for each in command.params)
    ]
    parts = [
        _COMMANDS_OPENING.format(
            contents=_table(("Purpose", "Commands"), contents), without_format=", ".join(without_format)
        )
    ]
    for title, commands in main.sections.items():
        parts.append(f"## {title}\n")
        for command in commands:
            parts += _command_entry(command, f"kobo {command.name}")
    return "\n".join(parts)


def _command_entry(command: click.Command, name: str, said: Sequence[tuple[str, str]] = ()) -> Iterator[str]:
    """A command's heading, help, examples and options, less the options that its group has `said`."""
    arguments = " ".join(command.collect_usage_pieces(click.Context(command))[1:]).strip()
    yield f"{'#' * (name.count(' ') + 2)} `{name}`\n"
    usage = f"`{name} {arguments}`: " if arguments else ""
    yield _prose(usage + _EXAMPLES.sub("", inspect.cleandoc(command.help or "")))
    yield "\n".join(["```sh", *examples_of(command), "```\n"])
    if rows := [row for row in _option_rows(command) if row not in said]:
        yield _table(("Option", "Meaning"), rows)
    if isinstance(command, click.Group):
        # Documents are not tables, so `import docs` has none of the options for reading one.
        first, *others = (_option_rows(each) for each in command.commands.values() if each.name != "docs")
        shared = [row for row in first if all(row in each for each in others)]
        yield "Every subcommand except `docs` takes these options:\n"
        yield _table(("Option", "Meaning"), shared)
        for subcommand in command.commands.values():
            yield from _command_entry(subcommand, f"{name} {subcommand.name}", shared)


def _option_rows(command: click.Command) -> list[tuple[str, str]]:
    context, rows = click.Context(command), []
    for option in command.params:
        if isinstance(option, click.Option) and not _COMMON_FLAGS & {*option.opts}:
            flags, _ = option.get_help_record(context) or ("", "")
            default = option.get_help_extra(context).get("default")
            notes = [f"The default is `{default}`." if default else "", "Required." * option.required]
            rows.append((f"`{flags}`", " ".join(filter(None, [option.help, *notes]))))
    return rows


def settings_sections() -> dict[str, type[Section]]:
    """Each section of kobo.toml, in order of name."""
    found = {name: type(section) for name, section in Settings() if name != "promoted"}
    return dict(sorted((found | {"tools.servers.NAME": ToolServer}).items()))


def meanings_in(section: type[Section]) -> dict[str, str]:
    """The comment above each of a section's settings."""
    return {
        name: " ".join(line.removeprefix("    # ") for line in comment.splitlines())
        for comment, name in _COMMENTED_FIELD.findall(inspect.getsource(section))
    }


def _settings_page() -> str:
    sections = settings_sections()
    contents = ", ".join(f"[{name}](#{name})" for name in sections if "." not in name)
    parts = [_SETTINGS_OPENING.format(contents=contents)]
    for name, section in sections.items():
        meanings, rows = meanings_in(section), []
        for key, field in section.model_fields.items():
            if field.is_required() or field.default is None:
                default = "required" if field.is_required() else "unset"
            else:
                default = f"`{_as_toml(field.default)}`"
            rows.append((f"`{key}`", default, meanings[key]))
        heads = ("Key", "Default", "Meaning")
        parts += [f"## `[{name}]`\n", _prose(section.__doc__ or ""), _table(heads, rows)]
    parts += [
        "## Environment variables\n",
        "Keys, tokens and passwords come only from the environment, never from `kobo.toml`.\n",
        _table(("Variable", "Meaning"), ((f"`{name}`", text) for name, text in _ENVIRONMENT.items())),
    ]
    return "\n".join(parts)


def _as_toml(value: Any) -> str:
    if isinstance(value, dict) and value:
        return "{ " + ", ".join(f"{key} = {_as_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)


class Promise(NamedTuple):
    table: str
    description: str
    # Each promised column's description, by its name.
    columns: dict[str, str]


def promises() -> list[Promise]:
    """Every table that has a promised column, in order of name."""
    return sorted(each for each in (*_of_python_tables(), *_of_marts()) if each.columns)


def with_current_tables(page: str) -> str:
    """The page with its "Tables" section written afresh."""
    section = "\n".join([_TABLES_OPENING, *map(_table_entry, promises())])
    return _SECTION.sub(lambda found: section + "\n" * (found.end() < len(page)), page)


def _of_python_tables() -> Iterator[Promise]:
    for table in [*(table for step in table_steps() for table in step.tables), MONTHLY_REVIEWS]:
        columns = {column.name: column.description for column in table.columns if column.is_promised}
        yield Promise(table.name, table.description, columns)


def _of_marts() -> Iterator[Promise]:
    for path in (Path(dbt_project.__path__[0]) / "models" / "marts").glob("*.yml"):
        for model in yaml.safe_load(path.read_text(encoding="utf-8"))["models"]:
            columns = {
                column["name"]: column["description"]
                for column in model["columns"]
                if column.get("config", {}).get("meta", {}).get("is_promised")
            }
            yield Promise(model["name"], model["description"], columns)


def _table_entry(promise: Promise) -> str:
    rows = [(f"`{name}`", description) for name, description in promise.columns.items()]
    return f"### `{promise.table}`\n\n{promise.description}\n\n{_table(('Column', 'Meaning'), rows)}"


if __name__ == "__main__":
    for path, text in current_pages().items():
        path.write_text(text, encoding="utf-8")
