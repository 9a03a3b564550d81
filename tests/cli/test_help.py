"""Every command's help has a whole summary, explains each option, and shows examples that parse."""

import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from reference_pages import examples_of

from kobo.cli import main


def commands_under(command, name):
    yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands_under(subcommand, f"{name} {word}")


COMMANDS = dict(commands_under(main, "kobo"))


def parse(example):
    """Parse a command line as `kobo` would, and run nothing."""
    command, (name, *words) = main, shlex.split(example)
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    # `search` and `ask` would otherwise take a wrong flag for part of the query.
    command.make_context(name, words, ignore_unknown_options=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # `restore` checks that its file exists while it parses.
    Path("team.zip").touch()
    examples = examples_of(COMMANDS[name])
    assert examples, "End the docstring with examples, as the other commands do."
    for example in examples:
        assert f"{example} ".startswith(f"{name} ")
        parse(example)


@pytest.mark.parametrize("example", ["kobo report --htm", "kobo search why --limt 3", "kobo compare a"])
def test_a_wrong_example_would_fail(example):
    with pytest.raises(click.UsageError):
        parse(example)


def test_every_option_is_explained():
    options = [(name, each) for name, command in COMMANDS.items() for each in command.params]
    assert [
        (name, each.opts) for name, each in options if isinstance(each, click.Option) and not each.help
    ] == []


@pytest.mark.parametrize("width", [50, 80])
@pytest.mark.parametrize("group", ["kobo", "kobo import"])
def test_a_group_lists_every_command_with_its_whole_summary(group, width):
    printed = CliRunner().invoke(main, [*group.split()[1:], "--help"], terminal_width=width).output
    for name, command in COMMANDS[group].commands.items():
        assert "".join([name, *command.help.splitlines()[0].split()]) in "".join(printed.split())


def test_the_first_three_commands_to_try_come_first():
    printed = CliRunner().invoke(main, ["--help"], terminal_width=110).output
    title, *lines = printed.partition("Options:")[2].split("\n\n")[1].splitlines()
    assert (title, [line.split()[0] for line in lines]) == ("Start here:", ["demo", "import", "report"])
