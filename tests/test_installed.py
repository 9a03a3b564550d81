"""The wheel and the README, used from outside the checkout."""

import io
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from manual_pages import Reader, blocks_of

CHECKOUT = Path(__file__).parents[1]


def files_under(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A built wheel in an environment that borrows this one's libraries but not its editable install."""
    root = tmp_path_factory.mktemp("installed")
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(CHECKOUT, root / "source", ignore=ignored)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", root, root / "source"]
    subprocess.run(build, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "env"], check=True)
    [site] = (root / "env").glob("lib/*/site-packages")
    zipfile.ZipFile(next(root.glob("*.whl"))).extractall(site)
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (root / "env" / "bin" / "dbt").symlink_to(Path(sys.executable).with_name("dbt"))
    return root / "env"


def test_the_wheel_adds_no_generic_name(installed):
    names = {path.name for path in installed.glob("lib/*/site-packages/*") if path.suffix == ""}
    assert names == {"kobo", "kobo_assets"}


def test_the_demo_runs_from_the_wheel_and_writes_only_in_its_workspace(installed, tmp_path, kobo_home):
    elsewhere, user_home = tmp_path / "elsewhere", tmp_path / "user"
    elsewhere.mkdir(), user_home.mkdir()
    before = files_under(installed)
    environment = {
        "PATH": os.defpath,
        "HOME": user_home,
        "KOBO_HOME": kobo_home,
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    demo = [installed / "bin" / "python", "-m", "kobo.cli", "demo", "--no-ui", "--format", "csv"]
    result = subprocess.run(demo, cwd=elsewhere, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stderr
    traits = pd.read_csv(io.StringIO(result.stdout), index_col=["agent", "trait"])
    assert list(traits.columns) == ["truth", "found", "low", "high"]
    assert traits["found"]["sector_expert", "right on technology"] == pytest.approx(0.85, abs=0.05)
    assert traits["truth"].between(traits["low"], traits["high"]).mean() >= 0.8
    assert (list(elsewhere.iterdir()), list(user_home.iterdir()), files_under(installed)) == ([], [], before)
    assert [path.name for path in kobo_home.iterdir()] == ["demo"]


def test_the_readme_works_as_written_from_the_wheel(installed, tmp_path, real_data):
    # Unpacking a wheel makes no script for its entry point.
    (script := installed / "bin" / "kobo").write_text(
        f'#!/bin/sh\nexec {script.parent}/python -m kobo.cli "$@"\n'
    )
    script.chmod(0o755)
    blocks = blocks_of(CHECKOUT / "README.md")
    assert sum(len(block.commands()) for block in blocks if block.kind == "console") == 2
    Reader(tmp_path, lambda: real_data, programs=script.parent).follow(blocks)
