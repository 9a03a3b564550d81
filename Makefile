PYTHON ?= python3
BIN := .venv/bin
# The machine's uv if it has one, else a private copy.
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: install demo test lint constraints
install: .venv/.installed

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(UV)
	test -d .venv || $(UV) venv --quiet --python '>=3.11,<3.14' .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/kobo demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# mypy and the import check need the folders in the shape that they have when installed.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/shape && mkdir -p build/shape
	cp -rs $(CURDIR)/kobo $(CURDIR)/kobo_assets build/shape/
	cp -rs $(CURDIR)/jobs $(CURDIR)/sensors $(CURDIR)/resources $(CURDIR)/dbt_project build/shape/kobo_assets/
	cd build/shape && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache kobo kobo_assets
	$(BIN)/lint-imports --no-cache

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 --extra dev pyproject.toml -o constraints.txt
