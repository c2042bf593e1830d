import pytest

from plantroom.jobs import settling
from tests.plantroom.jobs.site import Site


@pytest.fixture(autouse=True)
def _no_wait_for_fresh_files(monkeypatch):
    monkeypatch.setattr(settling, "WATCH_SECONDS", 0)


@pytest.fixture
def site(tmp_path, sqlite_url):
    return Site(tmp_path, sqlite_url)


@pytest.fixture
def any_site(tmp_path, database_url):
    """A site on each engine."""
    return Site(tmp_path, database_url)
