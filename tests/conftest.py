import os
from pathlib import Path

import pytest
from hypothesis import settings
from pipeline import dbt_nodes

settings.register_profile("kobo", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("kobo")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep ledgers and indexes in PostgreSQL.")


@pytest.fixture(scope="session")
def team_servers():
    from servers import throwaway_servers

    with throwaway_servers() as servers, pytest.MonkeyPatch.context() as patch:
        for name, value in servers.environment.items():
            patch.setenv(name, value)
        yield servers


@pytest.fixture(scope="session", autouse=True)
def chosen_storage(request):
    if request.config.getoption("--postgres"):
        import storage

        storage.servers = request.getfixturevalue("team_servers")


@pytest.fixture(autouse=True)
def kobo_home(tmp_path, monkeypatch):
    """Every test gets an empty home and no keys, so none can touch real data or a paid service."""
    home = tmp_path / "home"
    monkeypatch.setenv("KOBO_HOME", str(home))
    for name in (
        "KOBO_WORKSPACE",
        "FRED_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "DAGSTER_HOME",
        "ANTHROPIC_BASE_URL",
        "OPENAI_BASE_URL",
    ):
        monkeypatch.delenv(name, raising=False)
    # Each new workspace would otherwise spend seconds compiling dbt's SQL before its first score.
    monkeypatch.setattr("kobo_assets.runtime.dbt_manifest.compiled_nodes", lambda _: dbt_nodes())
    return home


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("KOBO_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        reason = f"The real data is not in {folder}; set KOBO_TEST_DATA."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture
def office(kobo_home, monkeypatch):
    from office import Office

    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    office = Office(kobo_home)
    yield office
    office.server.close()


@pytest.fixture(scope="session")
def new_importer(tmp_path_factory):
    from importer import Importer

    return lambda: Importer(tmp_path_factory.mktemp("importer"))


@pytest.fixture
def importer(new_importer):
    return new_importer()
