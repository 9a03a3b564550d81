PYTHON ?= python3
BIN := .venv/bin
# The machine's uv if it has one, else a private copy.
UV := $(or $(shell command -v uv),.tools/bin/uv)

# PostgreSQL will not run as root, so for root the servers go where another user can reach them.
TEAM ?= $(if $(filter 0,$(shell id -u)),/var/opt/kobo,$(CURDIR)/.team)
export KOBO_SERVERS ?= $(TEAM)/programs
WORKSPACE ?= team

EXTRAS := install-prices install-team install-train

.PHONY: install $(EXTRAS) demo test test-slow test-manual test-installed test-faults lint reference constraints servers team test-team benchmark benchmark-workers
install: .venv/.installed

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(UV)
	test -d .venv || $(UV) venv --quiet --python '>=3.11,<3.14' .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@

$(EXTRAS): install-%: install
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable '.[$*]'

demo: install
	$(BIN)/kobo demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not (slow or manual or opt_in or team)' \
		--ignore tests/faults --ignore tests/test_installed.py --ignore tests/test_upgrade.py

# Whole refreshes, long histories and evals, tuning, `kobo up` with the runs that its sensors start, and the app in a browser.
test-slow: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

# Each guide and example, followed as its reader would.
test-manual: install
	$(BIN)/pytest --numprocesses 2 -m manual tests/manual

# The built wheel, the README's commands and a released version's workspace, each with whole refreshes.
test-installed: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/test_installed.py tests/test_upgrade.py

# kill -9 at eight seeded moments, and each file of a workspace damaged in turn.
test-faults: install
	$(BIN)/pytest --numprocesses 2 tests/faults

servers: $(KOBO_SERVERS)/bin/postgres

$(KOBO_SERVERS)/bin/postgres:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set KOBO_SERVERS (docs/reference/team-mode.md)."; exit 1; }
	micromamba create --quiet --yes --prefix $(KOBO_SERVERS) --channel conda-forge postgresql pgvector redis-server

team: install servers
	$(BIN)/python deploy/local_team.py $(TEAM)/data --workspace $(WORKSPACE)

# The ledger, memory, council and task tests again on PostgreSQL, and those of team mode itself.
test-team: install servers
	$(BIN)/pytest --numprocesses 2 --dist loadfile --postgres -m 'not opt_in' \
		tests/team tests/admin tests/ledger tests/memory tests/agents tests/llm tests/oversight

benchmark: install
	$(BIN)/python benchmarks/scale.py

benchmark-workers: install servers
	$(BIN)/python benchmarks/workers.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --no-print-directory lint-types lint-imports

# The commit hooks run these too, so they do not depend on `install`: a commit should not change .venv.
.PHONY: lint-types lint-imports build/shape

# mypy and the import check need the folders in the shape that they have when installed.
build/shape:
	rm -rf build/shape && mkdir -p build/shape
	cp -rs $(CURDIR)/kobo $(CURDIR)/kobo_assets build/shape/
	cp -rs $(CURDIR)/jobs $(CURDIR)/sensors $(CURDIR)/resources $(CURDIR)/dbt_project build/shape/kobo_assets/

lint-types: build/shape
	cd build/shape && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache kobo kobo_assets

lint-imports: build/shape
	cd build/shape && ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml

# The pages of commands and settings, and the promised tables. A test fails while any of them is stale.
reference: install
	$(BIN)/python tests/support/reference_pages.py

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 --extra dev pyproject.toml -o constraints.txt
