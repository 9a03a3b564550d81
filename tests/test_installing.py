"""The ways to install KOBO that its docs and messages give."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kobo.base.errors import KoboError
from kobo.base.extras import how_to_install
from kobo.llm.cross_encoder import CrossEncoder
from kobo.llm.local_model import LocalModel

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def test_nothing_says_to_install_kobo_by_its_name_alone():
    by_name = re.compile(r"kobo-assets\[[^\]]*\](?! @ git\+)|install\W+kobo-assets(?!\[| @ git\+)")
    patterns = ("README.md", "CONTRIBUTING.md", "docs/**/*.md", "kobo/**/*.py", "kobo_assets/**/*.py")
    files = [path for pattern in patterns for path in CHECKOUT.glob(pattern)]
    assert [path.name for path in files if by_name.search(path.read_text())] == []


@pytest.mark.parametrize("extra", sorted(PROJECT["optional-dependencies"].keys() - {"dev"}))
def test_the_commands_given_for_an_extra_install_it(extra):
    make, pip = re.findall(r"`(.*?)`", how_to_install(extra))
    planned = subprocess.check_output([*make.split(), "--dry-run"], cwd=CHECKOUT, text=True)
    assert f"--editable '.[{extra}]'" in planned
    asked = Requirement(pip.split('"')[1].replace("URL", CHECKOUT.as_uri()))
    assert (asked.name, asked.extras, asked.url) == (PROJECT["name"], {extra}, f"git+{CHECKOUT.as_uri()}")


@pytest.mark.parametrize("load", [CrossEncoder, LocalModel])
def test_a_model_that_needs_torch_says_how_to_install_it(load, monkeypatch):
    for name in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(KoboError, match="make install-train"):
        load("any")
