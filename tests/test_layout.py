"""The folders of source stay small, and the wheel includes every one."""

import tomllib
from collections import Counter
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
SETUPTOOLS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["setuptools"]
MOST_FILES = 22


def source_files():
    """Each file of source, with the package that its folder is installed as."""
    for package, root in SETUPTOOLS["package-dir"].items():
        for path in (CHECKOUT / root).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path, ".".join([package, *path.parent.relative_to(CHECKOUT / root).parts])


def test_pyproject_lists_exactly_the_folders_that_hold_python():
    with_python = {package for path, package in source_files() if path.suffix == ".py"}
    assert set(SETUPTOOLS["packages"]) == with_python | SETUPTOOLS["package-dir"].keys()


def test_no_folder_of_source_is_too_large_to_take_in():
    sizes = Counter(package for _, package in source_files())
    assert {package: size for package, size in sizes.items() if size > MOST_FILES} == {}
