# The checks of `make lint`, run at each commit with the tools in .venv. See CONTRIBUTING.md.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types_or: [python, pyi, jupyter]
        require_serial: true

      # ruff also formats the Python blocks of a Markdown page.
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --check --force-exclude
        language: system
        types_or: [python, pyi, jupyter, markdown]
        require_serial: true

      # A change in one module can break another, so these two read all the source whenever any of it has changed.
      - id: types
        name: mypy
        entry: make --silent lint-types
        language: system
        files: &source ^((kobo|kobo_assets|jobs|sensors|resources|dbt_project)/.*\.py|pyproject\.toml)$
        pass_filenames: false

      - id: imports
        name: direction of imports
        entry: make --silent lint-imports
        language: system
        files: *source
        pass_filenames: false
